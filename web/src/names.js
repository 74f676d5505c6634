/** The answer for what is none of the activities. As a stage's label, it means "none of these". */
export const UNKNOWN = "unknown";

const MAX_CHARACTERS = 100;

/**
 * An activity's name as the fine-tuner stores it.
 * @param {string} text
 */
export function checkedName(text) {
  const name = text.normalize("NFC").trim();
  const characters = [...name].length;
  if (characters < 1 || characters > MAX_CHARACTERS) {
    throw new RangeError(`A name has 1 to ${MAX_CHARACTERS} characters; this one has ${characters}.`);
  }
  if (/[\p{Cc}\p{Cs}]/u.test(name)) throw new RangeError("A name cannot have a control character.");
  return name;
}
