// Products. A group has a tile of c, and takes k a slab at a time.

#define TILE 128
#define DEPTH 16
#define PITCH (TILE + 4) // whole float4s, and a column spreads over the banks

typedef struct {
  u64 at, lineStep, depthStep;
} Operand;

typedef struct {
  u64 m, n, k;
  Operand a, b;
  u64 cAt, cStride;
  float alpha, beta;
  u32 kind, cKind;
  Plan c;
} Product;

typedef struct {
  u64 row, col;
  int rows, cols;
} Tile;

FN int atMost(u64 n, u32 most) { return (int)(n < most ? n : most); }

FN Tile groupTile(Product job) {
  u32 across = (u32)((job.n + TILE - 1) / TILE), down = GROUP / across;
  Tile t;
  t.row = (u64)down * TILE, t.col = (u64)(GROUP - down * across) * TILE;
  t.rows = atMost(job.m - t.row, TILE), t.cols = atMost(job.n - t.col, TILE);
  return t;
}

// A thread's share of a slab: 8 elements, placed so that neighbours read neighbours.
typedef struct {
  int line, depth, lineJump, depthJump;
} Share;

FN Share shareOf(Operand o) {
  int isAlongK = o.depthStep == 1;
  Share s;
  s.line = isAlongK ? THREAD / DEPTH : THREAD % TILE, s.lineJump = isAlongK ? THREADS / DEPTH : 0;
  s.depth = isAlongK ? THREAD % DEPTH : THREAD / TILE, s.depthJump = isAlongK ? 0 : THREADS / TILE;
  return s;
}

// fetch gives zeros past the operand's edges.
FN void fetch(u32 *v, GLOBAL const u8 *base, Operand o, u64 line, int lines, u64 depth, int depths, u32 kind) {
  Share s = shareOf(o);
  u64 at = (line + s.line) * o.lineStep + (depth + s.depth) * o.depthStep;
  u64 jump = s.lineJump * o.lineStep + s.depthJump * o.depthStep;
  int count = s.line >= lines || s.depth >= depths ? 0
              : s.lineJump ? (u32)(lines - s.line - 1) / (THREADS / DEPTH) + 1
                           : (u32)(depths - s.depth - 1) / (THREADS / TILE) + 1;
  if (kind == KIND_FLOAT32) {
    EACH(j, 8) v[j] = j < count ? ((GLOBAL const u32 *)(base + o.at))[at + j * jump] : 0;
  } else {
    EACH(j, 8) v[j] = j < count ? ((GLOBAL const u16 *)(base + o.at))[at + j * jump] : 0;
  }
}

FN void stash(IN_SHARED float *slab, u32 *v, Operand o, u32 kind) {
  Share s = shareOf(o);
  widen8(v, kind);
  EACH(j, 8) slab[s.depth * PITCH + s.line + j * (s.depthJump * PITCH + s.lineJump)] = AS_FLOAT(v[j]);
}

// A thread has two runs of four lines, half a tile apart, so that a warp's reads are contiguous.
FN int lineOf(int thread, int j) { return j / 4 * (TILE / 2) + thread * 4 + j % 4; }

FN void readLines(float *v, IN_SHARED const float *line, int thread) {
  float4 a = *(IN_SHARED const float4 *)(line + lineOf(thread, 0)), b = *(IN_SHARED const float4 *)(line + lineOf(thread, 4));
  v[0] = a.x, v[1] = a.y, v[2] = a.z, v[3] = a.w, v[4] = b.x, v[5] = b.y, v[6] = b.z, v[7] = b.w;
}

// blend sets an element of c to alpha·sum + beta·c, rounded once.
FN void blend(GLOBAL u8 *c, u64 row, u64 col, float sum, int hasSum, Product job) {
  GLOBAL u32 *wide = (GLOBAL u32 *)(c + job.cAt) + row * job.cStride + col;
  GLOBAL u16 *narrow = (GLOBAL u16 *)(c + job.cAt) + row * job.cStride + col;
  float result = hasSum ? job.alpha * sum : 0;
  if (job.beta != 0) {
    u32 bits = job.cKind == KIND_FLOAT32 ? *wide : job.cKind == KIND_BF16 ? (u32)*narrow << 16 : fromHalf(*narrow);
    result = hasSum ? FMA(job.beta, AS_FLOAT(bits), result) : job.beta * AS_FLOAT(bits);
  }
  u32 code = encode(AS_BITS(result), job.c);
  if (job.cKind == KIND_FLOAT32) *wide = code;
  else *narrow = (u16)code;
}

// gemm sums in order of k, which is not 0, 8×8 sums a thread.
// It fetches each slab while it multiplies the one before.
KERNEL void gemm(GLOBAL u8 *c, GLOBAL const u8 *a, GLOBAL const u8 *b, Product job) {
  SHARED float slabA[DEPTH * PITCH] __attribute__((aligned(16)));
  SHARED float slabB[DEPTH * PITCH] __attribute__((aligned(16)));
  Tile tile = groupTile(job);
  int x = THREAD % 16, y = THREAD / 16;
  u32 nextA[8], nextB[8];
  float sums[8][8], left[8], right[8];
  EACH(i, 8) EACH(j, 8) sums[i][j] = 0;

  fetch(nextA, a, job.a, tile.row, tile.rows, 0, atMost(job.k, DEPTH), job.kind);
  fetch(nextB, b, job.b, tile.col, tile.cols, 0, atMost(job.k, DEPTH), job.kind);
  u64 done = 0;
  ROLLED do {
    stash(slabA, nextA, job.a, job.kind);
    stash(slabB, nextB, job.b, job.kind);
    BARRIER();
    done += atMost(job.k - done, DEPTH);
    fetch(nextA, a, job.a, tile.row, tile.rows, done, atMost(job.k - done, DEPTH), job.kind);
    fetch(nextB, b, job.b, tile.col, tile.cols, done, atMost(job.k - done, DEPTH), job.kind);
    _Pragma("unroll 4") for (int l = 0; l < DEPTH; l++) {
      readLines(left, slabA + l * PITCH, y);
      readLines(right, slabB + l * PITCH, x);
      EACH(i, 8) EACH(j, 8) sums[i][j] = FMA(left[i], right[j], sums[i][j]);
    }
    BARRIER(); // before the slabs are overwritten
  } while (done < job.k);

  // The sums move up, since registers cannot be indexed and 64 copies of blend are too many.
  ROLLED for (int row = 0; row < 8 && lineOf(y, row) < tile.rows; row++) {
    ROLLED for (int col = 0; col < 8 && lineOf(x, col) < tile.cols; col++) {
      blend(c, tile.row + lineOf(y, row), tile.col + lineOf(x, col), sums[0][0], 1, job);
      EACH(j, 7) sums[0][j] = sums[0][j + 1];
    }
    EACH(i, 7) EACH(j, 8) sums[i][j] = sums[i + 1][j];
  }
}

// finish blends float32 sums, which job.a describes, into c. If k is 0 it has none. It reads 8 rows ahead.
KERNEL void finish(GLOBAL u8 *c, GLOBAL const u8 *a, GLOBAL const u8 *unused, Product job) {
  Tile tile = groupTile(job);
  int col = THREAD % TILE;
  float sums[8];
  if (col >= tile.cols) return;
  ROLLED for (int first = THREAD / TILE * 8; first < tile.rows; first += THREADS / TILE * 8) {
    int rows = imin(tile.rows - first, 8);
    u64 at = (tile.row + first) * job.a.lineStep + tile.col + col;
    EACH(i, 8) sums[i] = job.k && i < rows ? ((GLOBAL const float *)(a + job.a.at))[at + i * job.a.lineStep] : 0;
    ROLLED for (int row = 0; row < rows; row++) {
      blend(c, tile.row + first + row, tile.col + col, sums[0], job.k != 0, job);
      EACH(i, 7) sums[i] = sums[i + 1];
    }
  }
}
