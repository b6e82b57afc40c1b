// c = alpha·op(a)·op(b) + beta·c, for BF16 or Half operands whose rows start on 16 bytes.
//
// Slabs of both operands are copied into shared memory several ahead. Each warp has a block of
// sums in registers, and loads the next 16 of k while it multiplies these.

struct Gemm {
  u64 cAt, aAt, bAt, cStride;
  int m, n, k, aStride, bStride;
  float alpha, beta;
  Type cType;
};

// A slab has LINES of a's rows or b's columns, DEPTH deep, and lies as its operand does in memory.
template <u32 LINES, u32 DEPTH, bool IS_ALONG_K, u32 THREADS> struct Slab {
  static constexpr u32 ROWS = IS_ALONG_K ? LINES : DEPTH;
  static constexpr u32 CHUNKS = (IS_ALONG_K ? DEPTH : LINES) / 8; // the Fours in a row
  static constexpr u32 SIZE = ROWS * CHUNKS * sizeof(Four);

  // at shuffles each row's chunks, so that eight rows of one column lie in different banks.
  FN u32 at(u32 row, u32 chunk) {
    u32 shuffle = CHUNKS == 4 ? row / 2 % 4 : row % 8;
    return (row * CHUNKS + (chunk ^ shuffle)) * sizeof(Four);
  }

  // start copies a slab from an operand that has so many lines and so much depth left. Past those it gives zeros.
  FN void start(u32 base, const u16 *corner, int stride, int lines, int depth) {
    int row = THREAD / CHUNKS, chunk = THREAD % CHUNKS;
    int rows = IS_ALONG_K ? lines : depth, cols = IS_ALONG_K ? depth : lines;
    int size = imin(imax(cols - chunk * 8, 0), 8) * sizeof(u16);
    const u16 *src = corner + (u64)row * stride + chunk * 8;
    EACH(j, ROWS * CHUNKS / THREADS) {
      int down = j * (THREADS / CHUNKS);
      startCopy(base + at(row + down, chunk), src + (u64)down * stride, row + down < rows ? size : 0);
    }
  }

  // load takes 16 lines, 16 deep. For a the second register is 8 lines on, and for b it is 8 deeper.
  FN void load(u32 *r, u32 base, u32 line, u32 depth, bool isB) {
    u32 second = LANE / 8 % 2 * 8, third = LANE / 16 * 8;
    line += isB ? third : second;
    depth += isB ? second : third;
    u32 offset = IS_ALONG_K ? at(line + LANE % 8, depth / 8) : at(depth + LANE % 8, line / 8);
    loadMatrices<!IS_ALONG_K>(r, base + offset);
  }
};

// blendTile takes a tile of sums from shared memory into c. A thread has one column, and reads 8 rows ahead.
template <u32 N, u32 PITCH, u32 THREADS> FN void blendTile(u8 *c, int top, int left, int rows, Gemm job) {
  static_assert(THREADS % N == 0, "a thread keeps to one column");
  int col = THREAD % N;
  if (left + col >= job.n) return;
  ROLLED for (int first = THREAD / N * 8; first < rows; first += THREADS / N * 8) {
    u64 at = (top + first) * job.cStride + left + col;
    u32 old[8] = {};
    if (job.beta != 0) {
      EACH(i, 8) old[i] = loadBits(c, at + imin(i, rows - 1 - first) * job.cStride, job.cType);
    }
    EACH(i, 8) {
      float result = job.alpha * ((const float *)shared)[(first + i) * PITCH + col];
      if (job.beta != 0) result = FMA(job.beta, valueOf(old[i], job.cType), result);
      if (first + i < rows) store(c, at + i * job.cStride, job.cType, result);
    }
  }
}

// A group is DOWN × ACROSS warps, and has an M × N tile of c.
template <Type TYPE, bool A_ALONG_K, bool B_ALONG_K, int M, int N, int DEPTH, int DOWN, int ACROSS, int STAGES>
FN void gemm(u8 *c, const u8 *aBase, const u8 *bBase, Gemm job) {
  constexpr u32 THREADS = DOWN * ACROSS * 32;
  using A = Slab<M, DEPTH, A_ALONG_K, THREADS>;
  using B = Slab<N, DEPTH, B_ALONG_K, THREADS>;
  constexpr u32 STAGE = A::SIZE + B::SIZE;
  constexpr int TALL = M / DOWN / 16, WIDE = N / ACROSS / 16; // a warp's block, in sixteens

  // Groups go down bands of 2048 rows, so that those that run together share operands in L2.
  constexpr u32 BAND = 2048 / M;
  u32 tilesDown = (job.m + M - 1u) / M, tilesAcross = (job.n + N - 1u) / N;
  u32 firstDown = GROUP / (BAND * tilesAcross) * BAND, inBand = GROUP % (BAND * tilesAcross);
  u32 height = umin(tilesDown - firstDown, BAND);
  int top = (firstDown + inBand % height) * M, left = inBand / height * N;
  u32 warpRow = WARP / ACROSS * TALL * 16, warpCol = WARP % ACROSS * WIDE * 16;

  const u16 *a = (const u16 *)(aBase + job.aAt) + (u64)top * (A_ALONG_K ? job.aStride : 1);
  const u16 *b = (const u16 *)(bBase + job.bAt) + (u64)left * (B_ALONG_K ? job.bStride : 1);
  int unstarted = job.k;
  auto startSlabs = [&](u32 base) {
    if (unstarted > 0) {
      A::start(base, a, job.aStride, job.m - top, unstarted);
      B::start(base + A::SIZE, b, job.bStride, job.n - left, unstarted);
    }
    a += (u64)DEPTH * (A_ALONG_K ? 1 : job.aStride);
    b += (u64)DEPTH * (B_ALONG_K ? 1 : job.bStride);
    unstarted -= DEPTH;
    endBatch();
  };
  u32 ofA[2][TALL][4], ofB[2][WIDE][4];
  auto load = [&](int into, u32 base, u32 depth) {
    EACH(i, TALL) A::load(ofA[into][i], base, warpRow + i * 16, depth, false);
    EACH(j, WIDE) B::load(ofB[into][j], base + A::SIZE, warpCol + j * 16, depth, true);
  };

  float sums[TALL][WIDE * 2][4] = {};
  EACH(stage, STAGES - 1) startSlabs(stage * STAGE);
  awaitAllBut<STAGES - 2>();
  BARRIER();
  load(0, 0, 0);
  u32 reading = 0, spare = (STAGES - 1) * STAGE;
  ROLLED for (int done = 0; done < job.k; done += DEPTH) {
    EACH(l, DEPTH / 16) {
      if (l == DEPTH / 16 - 1) {
        awaitAllBut<STAGES - 2>();
        BARRIER(); // Every warp now has the last of this stage in its registers.
        spare = reading;
        reading = reading == (STAGES - 1) * STAGE ? 0 : reading + STAGE;
      }
      load((l + 1) % 2, reading, (l + 1) * 16 % DEPTH);
      if (l == 0) startSlabs(spare);
      EACH(i, TALL) EACH(turn, WIDE * 2) {
        int j = i % 2 ? WIDE * 2 - 1 - turn : turn; // Going to and fro reuses an operand at each end.
        multiply<TYPE>(sums[i][j], ofA[l % 2][i], ofB[l % 2][j / 2] + j % 2 * 2);
      }
    }
  }

  // The sums pass through shared memory, so that neighbours write neighbours, at any alignment.
  constexpr u32 PITCH = N + 8; // This spreads a warp's 8 rows of 8 sums over the banks.
  BARRIER();
  EACH(i, TALL) EACH(j, WIDE * 2) EACH(h, 4) {
    u32 row = warpRow + i * 16 + h / 2 * 8 + LANE / 4, col = warpCol + j * 8 + LANE % 4 * 2 + h % 2;
    ((float *)shared)[row * PITCH + col] = sums[i][j][h];
  }
  BARRIER();
  blendTile<N, PITCH, THREADS>(c + job.cAt, top, left, imin(job.m - top, M), job);
}
