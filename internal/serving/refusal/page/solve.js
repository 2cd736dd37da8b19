// @ts-check
"use strict";

// SHA-256 is written out because pages on plain http have no crypto.subtle, which is also slow for short messages.

/** @type {number[]} */
const primes = [];
for (let n = 2; primes.length < 64; n++) if (primes.every((p) => n % p)) primes.push(n);
const ROUND = Int32Array.from(primes, (p) => (Math.cbrt(p) % 1) * 2 ** 32);
const START = Int32Array.from(primes.slice(0, 8), (p) => (Math.sqrt(p) % 1) * 2 ** 32);

// The first word of the hash of one padded block, which is w's first 16 words.
/** @param {Int32Array} w */
function firstWord(w) {
  for (let i = 16; i < 64; i++) {
    const x = w[i - 15], y = w[i - 2];
    w[i] = (w[i - 16] + ((x >>> 7 | x << 25) ^ (x >>> 18 | x << 14) ^ x >>> 3) | 0) +
      (w[i - 7] + ((y >>> 17 | y << 15) ^ (y >>> 19 | y << 13) ^ y >>> 10) | 0);
  }
  let a = START[0], b = START[1], c = START[2], d = START[3], e = START[4], f = START[5], g = START[6], h = START[7];
  for (let i = 0; i < 64; i++) {
    const t = h + ((e >>> 6 | e << 26) ^ (e >>> 11 | e << 21) ^ (e >>> 25 | e << 7)) + (e & f ^ ~e & g) + ROUND[i] + w[i] | 0;
    const u = ((a >>> 2 | a << 30) ^ (a >>> 13 | a << 19) ^ (a >>> 22 | a << 10)) + (a & b ^ a & c ^ b & c) | 0;
    h = g; g = f; f = e; e = d + t | 0; d = c; c = b; b = a; a = t + u | 0;
  }
  return a + START[0] | 0;
}

// Spells the low 16 bits of n as four letters from a to p.
/** @param {number} n */
const letters = (n) => 0x61616161 + ((n & 0xf000) << 12 | (n & 0xf00) << 8 | (n & 0xf0) << 4 | n & 0xf);

// Tries the 4,096 proofs of one batch, after a seed of 16 characters. It returns one that works, or "".
/** @param {string} seed @param {number} difficulty @param {number} batch */
function search(seed, difficulty, batch) {
  const w = new Int32Array(64);
  for (let i = 0; i < 16; i++) w[i >> 2] = w[i >> 2] << 8 | seed.charCodeAt(i);
  w[4] = letters(batch >>> 16);
  w[5] = letters(batch);
  w[7] = 1 << 31;
  w[15] = 28 * 8;
  for (let n = 0; n < 4096; n++) {
    w[6] = letters(n);
    if (Math.clz32(firstWord(w)) >= difficulty) {
      return String.fromCharCode(...Array.from({ length: 12 }, (_, i) => w[4 + (i >> 2)] >> 24 - i % 4 * 8 & 255));
    }
  }
  return "";
}

// Works in short slices, so that the page stays alive.
/** @param {string} seed @param {number} difficulty @param {(proof: string) => void} done */
function solve(seed, difficulty, done) {
  // Timers are slowed in a background tab, and messages are not.
  const channel = new MessageChannel();
  let batch = 0;
  channel.port1.onmessage = () => {
    for (const until = performance.now() + 40; performance.now() < until;) {
      const proof = search(seed, difficulty, batch++);
      if (proof) return done(proof);
    }
    channel.port2.postMessage(0);
  };
  channel.port2.postMessage(0);
}
