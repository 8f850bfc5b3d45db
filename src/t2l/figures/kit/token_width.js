// How much room a token's text needs in a drawing.

/** Whether the text holds a Chinese character or an emoji, which is as wide as two letters. */
export const isWide = (text) => [...text].some((letter) => letter.codePointAt(0) >= 0x2e80);
