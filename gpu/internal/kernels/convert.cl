// Conversions.

typedef struct {
  u64 dstAt, srcAt, faultAt;
  u32 n, kind;
  Plan from, to;
} Conversion;

// convert takes float32, BF16 or Half into anything.
KERNEL void convert(GLOBAL u8 *dst, GLOBAL const u8 *src, GLOBAL u8 *faults, Conversion job) {
  u32 eight = GROUP * THREADS + THREAD, values[8], codes[8], culprit = 0;
  int count = imin(job.n - eight * 8, 8);
  if (count <= 0) return;
  loadFloats(values, src + job.srcAt + eight * job.from.width, count, job.kind);
  widen8(values, job.kind);
  encode8(codes, values, job.to);
  int first = takeFirstBad(codes, values, &culprit, job.to.width);
  if (first < count) report(faults + job.faultAt, eight * 8 + first, culprit);
  store8(dst + job.dstAt + eight * job.to.width, codes, count, job.to.width);
}

#define TURNS 4

// look_up takes codes into anything. Each thread works out one code's result, and
// then takes several turns at the table, to repay that.
KERNEL void look_up(GLOBAL u8 *dst, GLOBAL const u8 *src, GLOBAL u8 *faults, Conversion job) {
  SHARED u32 table[THREADS];
  table[THREAD] = encode(fromCode(THREAD & ((1 << job.from.width) - 1), job.from), job.to);
  BARRIER();
  ROLLED for (int turn = 0; turn < TURNS; turn++) {
    u32 eight = (GROUP * TURNS + turn) * THREADS + THREAD, codes[8], results[8], culprit = 0;
    int count = imin(job.n - eight * 8, 8);
    if (count <= 0) break;
    loadCodes(codes, src + job.srcAt + eight * job.from.width, count, job.from.width);
    EACH(j, 8) results[j] = table[codes[j]];
    int first = takeFirstBad(results, codes, &culprit, job.to.width);
    if (first < count) report(faults + job.faultAt, eight * 8 + first, fromCode(culprit, job.from));
    store8(dst + job.dstAt + eight * job.to.width, results, count, job.to.width);
  }
}
