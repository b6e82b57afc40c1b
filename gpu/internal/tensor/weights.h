// Packed weights, as weights.ForTensorCores lays them out, and their decoding into BF16.
//
// A place is a tile of 16 rows by a step of 128 columns, which one warp takes. A sum does not mind
// the order of its terms, so lane 4g+t has columns 16t to 16t+15 of each half of the step, which share
// a scale, from rows g and g+8. That is four runs of 8 codes in each row.

enum Scheme { NVFP4, MXFP4, MXFP8, FP8 };

struct Weights {
  u64 scalesAt;   // The codes are [tile][step][load][lane], and the scales [tile][step][word].
  u32 rows, cols;
  u32 shift;      // This moves an 8-bit code's exponent to the bottom of a BF16's.
  u32 unit;       // This pair then makes the code's value of it, for FP8.
  float factor;   // It was taken out of the scales, to keep them in BF16's range.
};

constexpr u32 STEP = 128, RUNS = 4;
template <Scheme SCHEME> constexpr bool IS_FP4 = SCHEME == NVFP4 || SCHEME == MXFP4;
template <Scheme SCHEME> constexpr u32 LOADS = IS_FP4<SCHEME> ? 2 : 4;
template <Scheme SCHEME> constexpr u32 SCALE_WORDS = SCHEME == NVFP4 ? 32 : 16;

FN u32 stepsOf(Weights w) { return (w.cols + STEP - 1) / STEP; }
FN u32 tilesOf(Weights w) { return (w.rows + 15) / 16; }

// columnOf returns where in its step a lane's run starts.
FN u32 columnOf(u32 lane, u32 run) { return run / 2 * 64 + lane % 4 * 16 + run % 2 * 8; }

template <Scheme SCHEME> FN const Four *codesOf(const u8 *base, u64 place, u32 lane) {
  return (const Four *)base + place * LOADS<SCHEME> * 32 + lane;
}

// FP8 has a float32 for each of a lane's two rows. The others have a word of four bytes, one
// for each row in each half of the step; two lanes share a block of 32.
template <Scheme SCHEME> FN const u32 *scalesOf(const u8 *base, Weights w, u64 place, u32 lane) {
  u32 word = SCHEME == FP8 ? lane / 4 * 2 : SCHEME == NVFP4 ? lane : lane / 2;
  return (const u32 *)(base + w.scalesAt) + place * SCALE_WORDS<SCHEME> + word;
}

// A Share is one lane's part of a place.
template <Scheme SCHEME> struct Share {
  Four codes[LOADS<SCHEME>];
  u32 scales[2];
};

template <Scheme SCHEME> FN void fetch(Share<SCHEME> &share, const u8 *base, Weights w, u64 place) {
  EACH(load, LOADS<SCHEME>) share.codes[load] = readOnce(codesOf<SCHEME>(base, place, LANE) + load * 32);
  EACH(i, SCHEME == FP8 ? 2 : 1) share.scales[i] = readWord(scalesOf<SCHEME>(base, w, place, LANE) + i);
}

// multiplierOf returns the pair that finishes a run's codes. An MX byte is a BF16's exponent.
// An NVFP4 byte is 5 bits of exponent and 3 of mantissa, for the highest 32 binades: 223 to 254.
template <Scheme SCHEME> FN u32 multiplierOf(Weights w, u32 scales, u32 run, u32 row) {
  if (SCHEME == FP8) return w.unit;
  u32 bytes = byteInBoth(scales, run / 2 * 2 + row);
  return SCHEME == NVFP4 ? (bytes << 4) + (223 << 7) * BOTH : bytes << 7;
}

// A code's exponent and mantissa go to the bottom of a BF16's, which gives its value times a
// power of two, subnormals included. A word has the even columns of its run, and then the odd.
//
// For FP4, one multiplication moves the sign up 12 bits and the magnitude 6: 0x1040 is 2^12 + 2^6.
// The mask 0x81C0 keeps just those.
FN u32 pairOfFP4(u32 word, u32 pair) {
  u32 nibble = pair % 2 * 4;
  u32 codes = word >> pair / 2 * 8 & 0x000F * BOTH << nibble;
  return codes * (0x1040 >> nibble) & 0x81C0 * BOTH;
}

FN u32 pairOfFP8(u32 word, u32 pair, u32 shift) {
  u32 codes = pair % 2 ? word : word << 8;
  return (codes & 0x8000 * BOTH) | (codes >> shift & 0x7F00 * BOTH >> shift);
}

// loadOf and wordOf say where one of a run's four pairs is, in a Share's codes.
template <Scheme SCHEME> FN u32 loadOf(u32 run) { return IS_FP4<SCHEME> ? run / 2 : run; }
template <Scheme SCHEME> FN u32 wordOf(u32 run, u32 row, u32 pair) {
  return row * 2 + (IS_FP4<SCHEME> ? run % 2 : pair / 2);
}

// decodePair is exact, since a code times its block's scale is a BF16. FP8's float32 scale is left to the caller.
template <Scheme SCHEME> FN u32 decodePair(Weights w, u32 word, u32 scales, u32 run, u32 row, u32 pair) {
  u32 small = IS_FP4<SCHEME> ? pairOfFP4(word, pair) : pairOfFP8(word, pair, w.shift);
  return timesPair(small, multiplierOf<SCHEME>(w, scales, run, row));
}

// pairOf takes row 0 for the lane's row g, and 1 for g+8.
template <Scheme SCHEME> FN u32 pairOf(Weights w, const Share<SCHEME> &share, u32 run, u32 row, u32 pair) {
  u32 word = share.codes[loadOf<SCHEME>(run)].v[wordOf<SCHEME>(run, row, pair)];
  return decodePair<SCHEME>(w, word, share.scales[0], run, row, pair);
}

// weightAt returns one weight with all its scales, slowly.
template <Scheme SCHEME> FN float weightAt(const u8 *base, Weights w, u32 i, u32 j) {
  u64 place = (u64)(i / 16) * stepsOf(w) + j / STEP;
  u32 lane = i % 8 * 4 + j % 64 / 16;
  u32 run = j % STEP / 64 * 2 + j % 16 / 8;
  u32 row = i % 16 / 8, pair = j % 8 / 2;
  u32 word = codesOf<SCHEME>(base, place, lane)[loadOf<SCHEME>(run) * 32].v[wordOf<SCHEME>(run, row, pair)];
  u32 scales = scalesOf<SCHEME>(base, w, place, lane)[SCHEME == FP8 ? row : 0];
  u32 both = decodePair<SCHEME>(w, word, scales, run, row, pair);
  return AS_FLOAT(both >> j % 2 * 16 << 16) * (SCHEME == FP8 ? AS_FLOAT(scales) : w.factor);
}

struct Unpacking {
  Weights weights;
  u32 firstTile, places;
  u32 multiplier; // a power of two, as a pair
};

// unpack writes whole tiles and steps as a matrix of BF16s, a warp to a place.
template <Scheme SCHEME> FN void unpack(u8 *dst, const u8 *base, Unpacking job) {
  u32 steps = stepsOf(job.weights), place = GROUP * (256 / 32) + WARP;
  if (place >= job.places) return;
  Share<SCHEME> share;
  fetch(share, base, job.weights, (u64)job.firstTile * steps + place);
  EACH(row, 2) EACH(run, RUNS) {
    Four values;
    EACH(pair, 4) values.v[pair] = timesPair(pairOf(job.weights, share, run, row, pair), job.multiplier);
    u64 i = place / steps * 16 + row * 8 + LANE / 4;
    u32 j = place % steps * STEP + columnOf(LANE, run);
    ((Four *)dst)[(i * steps * STEP + j) / 8] = values;
  }
}
