// The words that may follow a number: multiples such as "million", and units such as "GiB".

/** The quantities that have units. `powers` lists a value's power of each, in this order. */
export const QUANTITIES = ["FLOP", "byte", "second"];
export const PURE = [0, 0, 0];
const [FLOP, BYTE, SECOND] = [[1, 0, 0], [0, 1, 0], [0, 0, 1]];

const PREFIXES = [..."kmgtpez"];
const LONG_PREFIXES = ["kilo", "mega", "giga", "tera", "peta", "exa", "zetta"];
const BINARY_PREFIXES = ["kibi", "mebi", "gibi", "tebi", "pebi", "exbi", "zebi"];

const UNITS = new Map();
function define(words, size, powers = PURE) {
  for (const word of words.split(" ")) UNITS.set(word, { size, powers });
}
define("% percent", 0.01);
define("hundred 百", 100);
define("thousand 千", 1e3);
define("万 萬", 1e4);
define("million mn", 1e6);
define("亿 億", 1e8);
define("billion bn b", 1e9);
define("trillion", 1e12);
define("flop", 1, FLOP);
define("byte 字节", 1, BYTE);
define("bit 比特", 1 / 8, BYTE);
define("s sec second 秒", 1, SECOND);
define("ms msec millisecond 毫秒", 1e-3, SECOND);
define("us μs microsecond 微秒", 1e-6, SECOND);
define("ns nanosecond 纳秒", 1e-9, SECOND);
define("min minute 分钟", 60, SECOND);
define("hr hrs hour 小时", 3600, SECOND);
define("day 天", 86400, SECOND);
PREFIXES.forEach((prefix, i) => {
  const [decimal, binary] = [1000 ** (i + 1), 1024 ** (i + 1)];
  if ("kmgt".includes(prefix)) define(prefix, decimal);
  define(`${prefix}i`, binary);
  define(`${prefix}flop ${LONG_PREFIXES[i]}flop`, decimal, FLOP);
  define(`${prefix}b ${prefix}byte ${LONG_PREFIXES[i]}byte`, decimal, BYTE);
  define(`${prefix}ib ${BINARY_PREFIXES[i]}byte`, binary, BYTE);
});

/** Short words, such as "ms" and "as", are no plurals. */
export const singular = (word) =>
  word.length > 3 ? word.replace(/ies$/, "y").replace(/s$/, "") : word;

/** `{size, powers}` for a word in lower case, or undefined if it is no unit or multiple. */
export const unitOf = (word) => UNITS.get(singular(word));

/** Words that name what is counted, and leave a number as it is. */
export const NOUNS = (
  "as many much more of in total each time fold token tok parameter param weight feature number value " +
  "element entry row column sequence device layer head operation ops read nat " +
  "个 倍 次 行 条 列 层 块 位 步 轮 种 对 份 张 台 组 段 项 的 多 大 参数 特征 词元"
).split(" ");
