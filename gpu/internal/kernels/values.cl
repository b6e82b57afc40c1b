// One value. It travels as the bits of a float32.

#define SIGN 0x80000000u
#define INF 0x7F800000u
#define HIDDEN 0x00800000u
#define QUIET 0x00400000u
#define BAD 0x80000000u // on a code whose value was outside the domain

enum { KIND_FLOAT32, KIND_BF16, KIND_HALF };
enum { ROUTE_KEEP, ROUTE_TOP_HALF, ROUTE_NEAREST_BF16, ROUTE_BY_ADDING, ROUTE_PLAIN, ROUTE_GENERAL };

typedef struct {
  int mantissa, minExp, lowest;
  u32 width, sign, zeroSign, largest, hasInf;
  u32 route, tie, biasPos, biasNeg, limitPos, limitNeg, overflow;
  u32 nan, nanSign, nanPayload, negative;
  u32 ceiling, lift;
} Plan;

FN u32 fromHalf(u32 h) {
  u32 magnitude = h & 0x7FFF;
  // A subnormal is lifted until bit 10 leads. The biases differ by 127 - 15.
  int lift = imax(CLZ(magnitude) - (31 - 10), 0);
  u32 b = (magnitude << (23 - 10) << lift) + ((u32)(127 - 15 - lift) << 23);
  if (magnitude >= 0x7C00) b |= magnitude > 0x7C00 ? INF | QUIET : INF;
  return (magnitude ? b : 0) | (h << 16 & SIGN);
}

FN u32 fromCode(u32 code, Plan p) {
  u32 magnitude = code & ~p.sign, sign = code & p.sign ? SIGN : 0;
  if (sign && !magnitude && !p.zeroSign) return INF | QUIET;
  if (magnitude > p.largest) return sign | (p.hasInf && magnitude == p.largest + 1 ? INF : INF | QUIET);
  u32 count = magnitude + p.lowest;
  if (!count) return sign;
  int binade = imax((int)(count >> p.mantissa) - 1, 0);
  u32 significand = count - (binade << p.mantissa);
  int lift = CLZ(significand) - (31 - 23), exponent = p.minExp + binade + 23 - p.mantissa - lift;
  significand <<= lift;
  return sign | (exponent > 0 ? ((u32)(exponent - 1) << 23) + significand : significand >> (1 - exponent));
}

// Just under half of the last place, and its low bit, round to nearest even.
FN u32 nearestBF16(u32 b) { return ((b & ~SIGN) > INF ? b | QUIET : b + 0x7FFF + (b >> 16 & 1)) >> 16; }

// A significand has 24 bits, so shifts past 31 round as 31 does.
FN u32 shiftRounding(u32 significand, int shift, u32 b, Plan p) {
  shift = imin(shift, 31);
  return (significand + ((b & SIGN ? p.biasNeg : p.biasPos) >> (32 - shift)) + (significand >> shift & p.tie)) >> shift;
}

FN u32 limitAndSign(u32 count, u32 b, Plan p) {
  u32 code = umin(count, b & SIGN ? p.limitNeg : p.limitPos);
  return b & SIGN ? code | (code ? p.sign : p.zeroSign) : code;
}

// roundPlain is for ROUTE_PLAIN and a finite value in the domain. What is left of
// the exponent is shifted with the significand, and takes its carry.
FN u32 roundPlain(u32 b, Plan p) {
  u32 magnitude = b & ~SIGN;
  int exponent = imin(imax(magnitude >> 23, 1), p.minExp);
  return limitAndSign(shiftRounding(magnitude - ((exponent - 1) << 23), 23 - p.mantissa + p.minExp - exponent, b, p), b, p);
}

// roundByAdding is for ROUTE_BY_ADDING and a finite value. A float32 whose last place is that of the
// value's binade rounds the value as it is added, and the sum's low bits count those places. The
// binade's own part of the code is put there beforehand.
FN u32 roundByAdding(u32 b, Plan p) {
  u32 magnitude = umin(b & ~SIGN, p.ceiling);
  u32 binade = umax(magnitude & INF, (u32)p.minExp << 23);
  float sum = AS_FLOAT(magnitude) + AS_FLOAT(binade + (binade >> (23 - p.mantissa)) + p.lift);
  return (AS_BITS(sum) & (p.sign - 1)) | ((u32)((int)b >> 31) & p.sign);
}

FN u32 roundAny(u32 b, Plan p) {
  u32 magnitude = b & ~SIGN, ones = (u32)((int)b >> 31);
  if (magnitude > INF) return p.nan | (ones & p.nanSign) | (b >> (23 - p.mantissa) & p.nanPayload);
  if (!p.sign && b > SIGN) return p.negative | BAD;
  if (magnitude == INF) return p.overflow | (ones & p.sign);
  int lift = imax(CLZ(magnitude) - (31 - 23), 0);
  u32 lifted = magnitude << lift;
  int exponent = (int)(lifted >> 23) - lift, normal = imax(exponent, p.minExp);
  u32 significand = umin(lifted, (lifted & (HIDDEN - 1)) | HIDDEN); // zero stays zero
  int places = (int)shiftRounding(significand, 23 - p.mantissa + normal - exponent, b, p);
  int count = ((normal - p.minExp) << p.mantissa) - p.lowest + places;
  return limitAndSign(imax(count, 0), b, p);
}

FN u32 encode(u32 b, Plan p) {
  return p.route == ROUTE_KEEP ? b : p.route == ROUTE_NEAREST_BF16 ? nearestBF16(b) : roundAny(b, p);
}

// ---- Eight values, which are whole bytes at any width. The last thread has fewer.

FN void widen8(u32 *v, u32 kind) {
  if (kind == KIND_BF16) {
    EACH(j, 8) v[j] <<= 16;
  } else if (kind == KIND_HALF) {
    EACH(j, 8) v[j] = fromHalf(v[j]);
  }
}

FN int areOrdinary(const u32 *v, Plan p) {
  u32 mask = p.sign ? ~SIGN : ~0u, top = 0;
  EACH(j, 8) top = umax(top, v[j] & mask);
  return top < INF;
}

FN void encode8(u32 *codes, const u32 *v, Plan p) {
  if (p.route == ROUTE_KEEP) {
    EACH(j, 8) codes[j] = v[j];
  } else if (p.route == ROUTE_TOP_HALF) {
    EACH(j, 8) codes[j] = v[j] >> 16;
  } else if (p.route == ROUTE_NEAREST_BF16) {
    EACH(j, 8) codes[j] = nearestBF16(v[j]);
  } else if (p.route == ROUTE_BY_ADDING && areOrdinary(v, p)) {
    EACH(j, 8) codes[j] = roundByAdding(v[j], p);
  } else if (p.route == ROUTE_PLAIN && areOrdinary(v, p)) {
    EACH(j, 8) codes[j] = roundPlain(v[j], p);
  } else {
    EACH(j, 8) codes[j] = roundAny(v[j], p);
  }
}

FN int isWhole(GLOBAL const u8 *p, int count, u32 alignment) { return count == 8 && ((u64)p & (alignment - 1)) == 0; }

FN void loadAlignedFloats(u32 *v, GLOBAL const u8 *src, u32 kind) {
  uint4 a = ((GLOBAL const uint4 *)src)[0];
  if (kind == KIND_FLOAT32) {
    uint4 b = ((GLOBAL const uint4 *)src)[1];
    v[0] = a.x, v[1] = a.y, v[2] = a.z, v[3] = a.w, v[4] = b.x, v[5] = b.y, v[6] = b.z, v[7] = b.w;
  } else {
    v[0] = a.x & 0xFFFF, v[1] = a.x >> 16, v[2] = a.y & 0xFFFF, v[3] = a.y >> 16;
    v[4] = a.z & 0xFFFF, v[5] = a.z >> 16, v[6] = a.w & 0xFFFF, v[7] = a.w >> 16;
  }
}

FN void loadFloats(u32 *v, GLOBAL const u8 *src, int count, u32 kind) {
  if (isWhole(src, count, 16)) {
    loadAlignedFloats(v, src, kind);
  } else {
    EACH(j, 8) v[j] = j >= count ? 0 : kind == KIND_FLOAT32 ? ((GLOBAL const u32 *)src)[j] : ((GLOBAL const u16 *)src)[j];
  }
}

FN void loadCodes(u32 *codes, GLOBAL const u8 *src, int count, u32 width) {
  u64 bits = 0;
  if (width == 8 && isWhole(src, count, 8)) {
    bits = *(GLOBAL const u64 *)src;
  } else if (width == 4 && isWhole(src, count, 4)) {
    bits = *(GLOBAL const u32 *)src;
  } else if (width == 6 && isWhole(src, count, 2)) {
    EACH(j, 3) bits |= (u64)((GLOBAL const u16 *)src)[j] << 16 * j;
  } else {
    ROLLED for (u32 at = 0; at < count * width; at += 8) bits |= (u64)*src++ << at;
  }
  u32 low = (u32)bits, high = (u32)(bits >> 4 * width), mask = (1 << width) - 1;
  EACH(j, 4) codes[j] = low >> j * width & mask, codes[j + 4] = high >> j * width & mask;
}

FN u64 packCodes(const u32 *codes, u32 width) {
  u32 low = 0, high = 0;
  EACH(j, 4) low |= codes[j] << j * width, high |= codes[j + 4] << j * width;
  return low | (u64)high << 4 * width;
}

// storeCodes keeps the unused bits of a last byte. The common widths are constants, which halves the packing.
FN void storeCodes(GLOBAL u8 *dst, const u32 *codes, int count, u32 width) {
  if (width == 8 && isWhole(dst, count, 8)) {
    *(GLOBAL u64 *)dst = packCodes(codes, 8);
    return;
  }
  if (width == 4 && isWhole(dst, count, 4)) {
    *(GLOBAL u32 *)dst = (u32)packCodes(codes, 4);
    return;
  }
  u64 bits = packCodes(codes, width);
  if (width == 6 && isWhole(dst, count, 2)) {
    EACH(j, 3) ((GLOBAL u16 *)dst)[j] = (u16)(bits >> 16 * j);
  } else {
    u32 left = count * width;
    ROLLED for (; left >= 8; left -= 8, bits >>= 8) *dst++ = (u8)bits;
    if (left) *dst = (u8)((*dst & ~0u << left) | ((u32)bits & ~(~0u << left)));
  }
}

FN void storeFour(GLOBAL u8 *dst, u32 x, u32 y, u32 z, u32 w) {
  uint4 v;
  v.x = x, v.y = y, v.z = z, v.w = w;
  *(GLOBAL uint4 *)dst = v;
}

FN void store8(GLOBAL u8 *dst, const u32 *v, int count, u32 width) {
  if (width <= 8) {
    storeCodes(dst, v, count, width);
  } else if (width == 16 && isWhole(dst, count, 16)) {
    storeFour(dst, v[0] | v[1] << 16, v[2] | v[3] << 16, v[4] | v[5] << 16, v[6] | v[7] << 16);
  } else if (width == 16) {
    EACH(j, 8) if (j < count) ((GLOBAL u16 *)dst)[j] = (u16)v[j];
  } else if (isWhole(dst, count, 16)) {
    storeFour(dst, v[0], v[1], v[2], v[3]);
    storeFour(dst + 16, v[4], v[5], v[6], v[7]);
  } else {
    EACH(j, 8) if (j < count) ((GLOBAL u32 *)dst)[j] = v[j];
  }
}

// takeFirstBad clears BAD from the codes. It returns the place of the first that had
// it, and sets *source from that place. Without any it returns 8.
FN int takeFirstBad(u32 *codes, const u32 *sources, u32 *source, u32 width) {
  u32 all = 0;
  int first = 8;
  EACH(j, 8) all |= codes[j];
  if (width <= 8 && all & BAD) {
    EACH(j, 8) {
      if (codes[7 - j] & BAD) first = 7 - j, *source = sources[7 - j];
      codes[7 - j] &= ~BAD;
    }
  }
  return first;
}

// report lowers a Fault to this index, if it is the first so far.
FN void report(GLOBAL u8 *fault, u32 index, u32 value) {
  GLOBAL u32 *words = (GLOBAL u32 *)fault;
  ROLLED for (int j = 0; j < 8; j++, value >>= 4) {
    if (ATOMIC_MIN(words + j, index << 4 | (value & 15)) >> 4 < index) return;
  }
}
