// What one GPU holds under tensor parallelism: the twin of ../../plans/serve_share.py.
import { say, together } from "../../../text/js/messages.js";
import { cacheTerms } from "../cache.js";
import { Refusal, setTo } from "../errors.js";
import { evaluate } from "../expressions.js";

function splitFault(spec, model, tp) {
  for (const { sizes } of model.groups) {
    const scope = { ...sizes, tp };
    const found = spec.serve.splits.find(([rule]) => evaluate(rule, scope));
    if (found) return say(found[1], scope);
  }
  return "";
}

/** Every number of GPUs over which the model can be split. */
export const possibleSplits = (spec, model) =>
  Array.from({ length: spec.serve.most_gpus }, (_, n) => BigInt(n + 1))
    .filter((tp) => model.sizes.Nh % tp === 0n && !splitFault(spec, model, tp));

export function checkSplit(spec, model, tp) {
  const fault = splitFault(spec, model, tp);
  if (!fault) return;
  const splits = possibleSplits(spec, model);
  const cure = say("Choose tp from {known}.", { known: splits.join(", ") });
  const near = [splits.findLast((n) => n < tp), splits.find((n) => n > tp)].filter(Boolean);
  throw new Refusal(together(fault, cure), near.map((n) => setTo("tp", n)));
}

/** One GPU's part of an axis. A head is never cut: with too few, each GPU gets a copy of one. */
const cut = (width, heads, tp) =>
  heads ? width / heads * ((heads + tp - 1n) / tp) : (width + tp - 1n) / tp;

function weightsShare({ sizes }, checkpoint, tp) {
  const share = { bytes: 0n, always_read: 0n, experts: 0n, layer_flops: {}, head_flops: {} };
  for (const { tensor, count, format, bytes } of checkpoint.parts) {
    const { role, kind, split, heads } = tensor;
    const i = split === "in" ? cut(tensor.n_in, heads, tp) : tensor.n_in;
    const o = split === "out" ? cut(tensor.n_out, heads, tp) : tensor.n_out;
    const isHead = role === (sizes.tied ? "token_embedding" : "lm_head");
    const isExpert = tensor.experts > 1n;
    share.bytes += bytes(i, o);
    if (kind === "table" && !isHead) continue;
    share[isExpert ? "experts" : "always_read"] += bytes(i, o);
    if (["linear", "router", "expert", "table"].includes(kind)) {
      const used = count / tensor.experts * (isExpert ? sizes.K : 1n);
      const flops = isHead ? share.head_flops : share.layer_flops;
      const arithmetic = format?.arithmetic || "bf16";
      flops[arithmetic] = (flops[arithmetic] ?? 0n) + 2n * i * o * used;
    }
    const block = format?.keys.columns || format?.keys.group_size;
    if (split === "in" && tp > 1n && block > 0n && i % block) share.cut_blocks = true;
  }
  return share;
}

const cacheShare = (spec, model, kv_dtype, tp) =>
  cacheTerms(spec, model).map(({ name, count, width, heads, window, grows, dtype: own }) => {
    const dtype = own ?? (grows ? kv_dtype : "bf16");
    const b = BigInt(spec.serve.kv_dtypes[dtype]);
    const bytes = count * (heads ? cut(width, heads, tp) : width) * b;
    const held = (S) => bytes * (!grows ? 1n : window && window < S ? window : S);
    return { name, dtype, bytes, grows, held };
  });

/** A checkpoint on tp GPUs. `room(memory)` is how many sequences fit beside the weights. */
export function serverOf(spec, { model, checkpoint, kv_dtype, tp, S }) {
  const weights = weightsShare(model, checkpoint, tp);
  const cache = cacheShare(spec, model, kv_dtype, tp);
  const sequence_bytes = cache.reduce((sum, part) => sum + part.held(S), 0n);
  const room = (memory) =>
    evaluate(["min", spec.limits.size, ["max", 0, "n"]], {
      n: (memory - weights.bytes) / sequence_bytes,
    });
  return { model, checkpoint, kv_dtype, tp, S, weights, cache, sequence_bytes, room };
}
