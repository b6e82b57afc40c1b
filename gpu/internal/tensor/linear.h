// dst = x·Wᵀ, for FP8 and FP4 weights, which are decoded in registers.
//
// The weights are the 16×16 operand, and eight lines of BF16s the other. A BF16 input is one
// line. A Half is the sum of two and a float32 of three, its terms, so no input is rounded.

// Each term is stored this many times larger than the one before, or its bits would be lost below 2^-110.
constexpr float TERM_STEP = 256;

struct Splitting {
  u64 xAt, xStride;
  u32 cols, pitch; // The lines are pitch apart, and end in zeros.
  u32 terms;
  Type type;
};

// splitInputs writes each input's terms as lines. A group takes 256 columns of one input.
FN void splitInputs(u16 *lines, const u8 *x, Splitting job) {
  u32 groupsPerInput = (job.pitch + 255) / 256;
  u64 input = GROUP / groupsPerInput;
  u32 col = GROUP % groupsPerInput * 256 + THREAD;
  if (col >= job.pitch) return;
  float rest = col < job.cols ? valueOf(loadBits(x + job.xAt, input * job.xStride + col, job.type), job.type) : 0;
  ROLLED for (u32 term = 0; term < job.terms; term++) {
    // Truncating cannot overflow, but it could make Inf of a NaN.
    u32 top = rest != rest ? 0x7FC0 : AS_BITS(rest) >> 16;
    lines[(input * job.terms + term) * job.pitch + col] = top;
    rest = isFinite(rest) ? (rest - AS_FLOAT(top << 16)) * TERM_STEP : 0;
  }
}

struct Linear {
  Weights weights;
  u64 dstAt, dstStride;
  u64 linesAt; // Every line starts on 16 bytes, and has zeros after its end up to a multiple of 16.
  u32 pitch, inputs, terms;
  Type dstType;
};

// A group is DOWN × ACROSS warps. Each warp has TILES × 16 rows, EIGHTS × 8 lines, and every ACROSS-th
// step, with AHEAD steps of weights on their way. With BUFFERS, the lines pass through shared memory.
template <Scheme SCHEME, u32 TILES, u32 EIGHTS, u32 DOWN, u32 ACROSS, u32 AHEAD, u32 BUFFERS> struct LinearGroup {
  static constexpr u32 THREADS = DOWN * ACROSS * 32, LINES = EIGHTS * 8;
  static constexpr u32 CHUNKS = ACROSS * STEP / 8; // the Fours of a line that one round takes
  static constexpr u32 PITCH = CHUNKS + 1;         // odd, to spread the banks
  static constexpr u32 SUMS_PITCH = 16 + 4;        // likewise

  const Linear &job;
  const u8 *base; // of the weights
  const u16 *x;   // the group's first line
  u32 firstInput, inputs, lines, firstTile, steps;
  float sums[TILES][EIGHTS][4];

#define METHOD inline __attribute__((device, always_inline))

  METHOD LinearGroup(const u8 *allLines, const u8 *base, const Linear &job) : job(job), base(base), sums{} {
    u32 perBatch = LINES / job.terms, batches = (job.inputs + perBatch - 1) / perBatch;
    firstInput = GROUP % batches * perBatch;
    inputs = umin(job.inputs - firstInput, perBatch);
    lines = inputs * job.terms;
    x = (const u16 *)(allLines + job.linesAt) + (u64)firstInput * job.terms * job.pitch;
    firstTile = GROUP / batches * DOWN * TILES;
    steps = stepsOf(job.weights);
    __builtin_assume(steps > 0);
  }

  // fetchStep takes the last tile again in place of one past it.
  METHOD void fetchStep(Share<SCHEME> *shares, u32 step) {
    if (step >= steps) return;
    EACH(r, TILES) {
      u32 tile = umin(firstTile + WARP / ACROSS * TILES + r, tilesOf(job.weights) - 1);
      fetch(shares[r], base, job.weights, (u64)tile * steps + step);
    }
  }

  // stage starts to copy the part of the lines that a round takes.
  METHOD void stage(u32 round, u32 buffer) {
    static_assert(THREADS % CHUNKS == 0, "a thread keeps to one column");
    u32 chunk = THREAD % CHUNKS, col = round * ACROSS * STEP + chunk * 8;
    bool isInside = col < job.weights.cols;
    if (round * ACROSS < steps) {
      EACH(j, (LINES * CHUNKS + THREADS - 1) / THREADS) {
        u32 line = j * (THREADS / CHUNKS) + THREAD / CHUNKS;
        u32 at = ((buffer * LINES + line) * PITCH + chunk) * sizeof(Four);
        if (line < lines) startCopy(at, x + line * job.pitch + (isInside ? col : 0), isInside ? 16 : 0);
      }
    }
    endBatch();
  }

  // inputsOf returns 8 values of a line. Those of a line past the last are never used.
  METHOD Four inputsOf(u32 line, u32 step, u32 run, u32 buffer) {
    u32 inStep = columnOf(LANE, run), col = step * STEP + inStep;
    if (BUFFERS) return shared[(buffer * LINES + line) * PITCH + (WARP % ACROSS * STEP + inStep) / 8];
    if (line < lines && col < job.weights.cols) return readCached(x + line * job.pitch + col);
    return Four{};
  }

  METHOD void multiplyStep(const Share<SCHEME> *shares, u32 step, u32 buffer) {
    float unscaled[TILES][EIGHTS][4] = {}; // FP8's scale is a float32, so it goes on a step's sums.
    EACH(run, RUNS) {
      Four in[EIGHTS];
      EACH(e, EIGHTS) in[e] = inputsOf(e * 8 + LANE / 4, step, run, buffer);
      EACH(r, TILES) EACH(half, 2) {
        u32 a[4];
        EACH(i, 4) a[i] = pairOf(job.weights, shares[r], run, i % 2, half * 2 + i / 2);
        EACH(e, EIGHTS) multiply<BF16>(SCHEME == FP8 ? unscaled[r][e] : sums[r][e], a, in[e].v + half * 2);
      }
    }
    if (SCHEME == FP8) {
      EACH(r, TILES) EACH(e, EIGHTS) EACH(i, 4) {
        sums[r][e][i] = FMA(unscaled[r][e][i], AS_FLOAT(shares[r].scales[i / 2]), sums[r][e][i]);
      }
    }
  }

  METHOD void multiplyAll() {
    Share<SCHEME> ring[AHEAD][TILES] = {};
    EACH(d, AHEAD) fetchStep(ring[d], d * ACROSS + WARP % ACROSS);
    EACH(b, (int)BUFFERS - 1) stage(b, b);
    u32 buffer = 0, first = 0;
    ROLLED do {
      EACH(d, AHEAD) {
        u32 round = first + d, step = round * ACROSS + WARP % ACROSS;
        if constexpr (BUFFERS > 0) {
          awaitAllBut<BUFFERS - 2>();
          BARRIER(); // Every warp has now finished with the buffer before this one.
          stage(round + BUFFERS - 1, buffer ? buffer - 1 : BUFFERS - 1);
        }
        if (step < steps) {
          multiplyStep(ring[d], step, buffer);
          fetchStep(ring[d], step + AHEAD * ACROSS);
        }
        if (BUFFERS) buffer = buffer + 1 == BUFFERS ? 0 : buffer + 1;
      }
      first += AHEAD;
    } while (first * ACROSS < steps);
    if (BUFFERS) awaitAllBut<0>();
  }

  // slowSum scales each weight first. The fast sums are larger, and may overflow where this does not.
  METHOD float slowSum(u32 input, u32 row) {
    float sum = 0;
    ROLLED for (u32 col = 0; col < job.weights.cols; col++) {
      float value = 0;
      ROLLED for (u32 term = job.terms; term-- > 0;) {
        value = value * (1 / TERM_STEP) + AS_FLOAT((u32)x[(input * job.terms + term) * job.pitch + col] << 16);
      }
      sum = FMA(weightAt<SCHEME>(base, job.weights, row, col), value, sum);
    }
    return sum;
  }

  METHOD float &partialSum(u32 warp, u32 line, u32 row) {
    return ((float *)shared)[(warp * LINES + line) * SUMS_PITCH + row];
  }

  // total adds the warps' sums in a fixed order, so that the bits repeat, and the smallest term first.
  METHOD float total(u32 down, u32 input, u32 row) {
    float sum = 0;
    ROLLED for (u32 term = job.terms; term-- > 0;) {
      sum *= 1 / TERM_STEP;
      EACH(across, ACROSS) sum += partialSum(down * ACROSS + across, input * job.terms + term, row);
    }
    return sum * job.weights.factor;
  }

  METHOD void storeAll(u8 *dst) {
    ROLLED for (u32 r = 0; r < TILES; r++) {
      BARRIER();
      EACH(e, EIGHTS) EACH(i, 4) partialSum(WARP, e * 8 + LANE % 4 * 2 + i % 2, LANE / 4 + i / 2 * 8) = sums[0][e][i];
      // The sums move up, since registers cannot be indexed.
      EACH(next, TILES - 1) EACH(e, EIGHTS) EACH(i, 4) sums[next][e][i] = sums[next + 1][e][i];
      BARRIER();
      ROLLED for (u32 i = THREAD; i < inputs * DOWN * 16; i += THREADS) {
        u32 down = i / 16 % DOWN, input = i / 16 / DOWN;
        u32 row = (firstTile + down * TILES + r) * 16 + i % 16;
        if (row >= job.weights.rows) continue;
        float sum = total(down, input, i % 16);
        if (!isFinite(sum)) sum = slowSum(input, row);
        store(dst + job.dstAt, (firstInput + input) * job.dstStride + row, job.dstType, sum);
      }
    }
  }

#undef METHOD
};
