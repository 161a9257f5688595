/** A word must have this many bytes to be found, because the rolling hash covers that many. */
export const minWordLength = 8;

// Each step shifts the hash by four bits, so after eight steps a byte has left its 32 bits.
const roll = (hash: number, code: number) => ((hash << 4) + Math.imul(code, 0x85ebca6b)) | 0;
const slotBits = 20;
const slot = (hash: number) => Math.imul(hash, 0x9e3779b1) >>> (32 - slotBits);

interface Branch<T> {
  label: string;
  values: T[];
  next?: Map<number, Branch<T>> | undefined;
}

/**
 * A dictionary finds any number of words in one pass over a text. A rolling hash rules out nearly every position, and a
 * radix tree settles the rest, so neither many words nor a prefix that they share slows it down.
 */
export class Dictionary<T> {
  /** This table marks the hashes that a word starts with. One bit for each keeps it in the processor's cache. */
  readonly #openings = new Int32Array(2 ** slotBits / 32);
  readonly #root: Branch<T> = { label: "", values: [] };

  /** `word` has one character for each byte. */
  add(word: string, value: T): void {
    let hash = 0;
    for (let at = 0; at < minWordLength; at++) hash = roll(hash, word.charCodeAt(at));
    const bit = slot(hash);
    this.#openings[bit >>> 5] = (this.#openings[bit >>> 5] ?? 0) | (1 << bit);

    let branch = this.#root;
    for (let at = 0; at < word.length; at += branch.label.length) {
      branch.next ??= new Map();
      const child = branch.next.get(word.charCodeAt(at)) ?? { label: word.slice(at), values: [] };
      branch.next.set(word.charCodeAt(at), child);
      if (!word.startsWith(child.label, at)) splitAtDifference(child, word.slice(at));
      branch = child;
    }
    branch.values.push(value);
  }

  search(bytes: Uint8Array, found: (value: T) => void): void {
    const openings = this.#openings;
    let hash = 0;
    for (let at = 0; at < bytes.length; at++) {
      hash = roll(hash, bytes[at] ?? 0);
      const bit = slot(hash);
      if ((openings[bit >>> 5] ?? 0) & (1 << bit)) this.#wordsAt(bytes, at - minWordLength + 1, found);
    }
  }

  #wordsAt(bytes: Uint8Array, start: number, found: (value: T) => void): void {
    let at = start;
    let branch = this.#root.next?.get(bytes[at] ?? -1);
    while (branch && standsAt(bytes, at, branch.label)) {
      for (const value of branch.values) found(value);
      at += branch.label.length;
      branch = branch.next?.get(bytes[at] ?? -1);
    }
  }
}

function standsAt(bytes: Uint8Array, start: number, label: string): boolean {
  for (let at = 0; at < label.length; at++) if (bytes[start + at] !== label.charCodeAt(at)) return false;
  return true;
}

function splitAtDifference<T>(branch: Branch<T>, word: string): void {
  let shared = 0;
  while (branch.label[shared] === word[shared]) shared++;
  const tail = { ...branch, label: branch.label.slice(shared) };
  branch.label = branch.label.slice(0, shared);
  branch.values = [];
  branch.next = new Map([[tail.label.charCodeAt(0), tail]]);
}
