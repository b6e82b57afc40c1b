// dst = x·Wᵀ for any weights, by FMAs. A team of 32 threads has 4 rows, and a group reads each of its
// weights once for 8 inputs. It takes k a slab at a time, 8 columns to a thread.

#define TEAM 32
#define TEAM_ROWS 4
#define GROUP_ROWS (THREADS / TEAM * TEAM_ROWS)
#define GROUP_INPUTS 8
#define SUMS_PITCH (TEAM + 1) // odd, to spread the banks
#define TABLE 256
#define TABLES_SIZE (2 * TABLE * 4)
#define LARGEST_FLOAT 0x7F7FFFFFu

enum { UNSCALED, BY_FLOATS, BY_CODES };

typedef struct {
  u64 pitch, scalesAt;
  u32 width, kind, scaling;
  u32 tileRows, tileCols, rowSkip, colSkip, tilesAcross;
  u32 mayOverflow, unused;
} Weights;

typedef struct {
  Product product;
  Weights weights;
} LinearJob;

FN int isFinite(float x) { return (AS_BITS(x) & INF) != INF; }

// saturated is the product as the CPU widens it: finite factors never give Inf.
FN float saturated(float value, float scale) {
  u32 bits = AS_BITS(value * scale);
  return AS_FLOAT(isFinite(value) && isFinite(scale) ? (bits & SIGN) | umin(bits & ~SIGN, LARGEST_FLOAT) : bits);
}

FN float scaleAt(GLOBAL const u8 *base, u64 tile, Weights w) {
  GLOBAL const u8 *scales = base + w.scalesAt;
  return w.scaling == BY_CODES ? ((GLOBAL const float *)base)[TABLE + scales[tile]] : ((GLOBAL const float *)scales)[tile];
}

// decode8 gives 8 packed weights, whose columns are in the given tiles of a row of tiles.
FN void decode8(float *v, GLOBAL const u8 *base, IN_SHARED const float *values, u32 row, u32 col, const u32 *tiles, Weights w) {
  u32 codes[8];
  float scales[8];
  loadCodes(codes, base + TABLES_SIZE + row * w.pitch + col / 8 * w.width, 8, w.width);
  u64 first = (u64)((row + w.rowSkip) / w.tileRows) * w.tilesAcross;
  float scale = scaleAt(base, first + tiles[0], w);
  if (tiles[7] == tiles[0]) {
    EACH(j, 8) scales[j] = scale;
  } else {
    EACH(j, 8) scales[j] = scaleAt(base, first + tiles[j], w);
  }
  if (w.mayOverflow) {
    EACH(j, 8) v[j] = saturated(values[codes[j]], scales[j]);
  } else {
    EACH(j, 8) v[j] = values[codes[j]] * scales[j];
  }
}

// findTiles gives the tile of each of 8 columns. It divides once, and stops at the last tile.
FN void findTiles(u32 *tiles, u32 col, Weights w) {
  u32 tile = (col + w.colSkip) / w.tileCols, within = col + w.colSkip - tile * w.tileCols;
  EACH(j, 8) {
    tiles[j] = umin(tile, w.tilesAcross - 1);
    within++;
    if (within == w.tileCols) tile++, within = 0;
  }
}

// loadWeights gives a thread's 8 columns of its team's rows. It takes the last row again in place of
// one past it, and gives zeros past the last column.
FN void loadWeights(float v[TEAM_ROWS][8], GLOBAL const u8 *base, IN_SHARED const float *values, u32 top, u32 col,
                    LinearJob job) {
  Weights w = job.weights;
  u32 lastRow = (u32)job.product.n - 1, cols = (u32)job.product.k;
  if (col < cols && w.scaling == UNSCALED) {
    EACH(r, TEAM_ROWS) {
      u32 bits[8];
      loadAlignedFloats(bits, base + umin(top + r, lastRow) * w.pitch + (u64)(col / 8) * w.width, w.kind);
      widen8(bits, w.kind);
      EACH(j, 8) v[r][j] = AS_FLOAT(bits[j]);
    }
  } else if (col < cols) {
    u32 tiles[8];
    findTiles(tiles, col, w);
    EACH(r, TEAM_ROWS) decode8(v[r], base, values, umin(top + r, lastRow), col, tiles, w);
  }
  if (col + 8 > cols) {
    EACH(r, TEAM_ROWS) EACH(j, 8) v[r][j] = col + j < cols ? v[r][j] : 0;
  }
}

// inSlab puts every thread's first four columns before all the second fours, so that a team's reads are contiguous.
FN u32 inSlab(u32 input, u32 col) { return input * THREADS + col / 4 % 2 * (THREADS / 2) + col / 8 * 4 + col % 4; }

// stashInputs has each thread widen one column of every input.
FN void stashInputs(IN_SHARED float *slab, GLOBAL const u8 *x, u64 firstInput, int inputs, u32 col, Product p) {
  u32 bits[8];
  int count = col < p.k ? inputs : 0;
  u64 at = firstInput * p.a.lineStep + col;
  if (p.kind == KIND_FLOAT32) {
    EACH(i, 8) bits[i] = i < count ? ((GLOBAL const u32 *)(x + p.a.at))[at + i * p.a.lineStep] : 0;
  } else {
    EACH(i, 8) bits[i] = i < count ? ((GLOBAL const u16 *)(x + p.a.at))[at + i * p.a.lineStep] : 0;
  }
  widen8(bits, p.kind);
  EACH(i, GROUP_INPUTS) slab[inSlab(i, THREAD)] = AS_FLOAT(bits[i]);
}

FN void addProducts(float sums[TEAM_ROWS], float weights[TEAM_ROWS][8], IN_SHARED const float *slab, u32 input) {
  EACH(h, 2) {
    float4 x = *(IN_SHARED const float4 *)(slab + inSlab(input, THREAD % TEAM * 8 + h * 4));
    EACH(r, TEAM_ROWS) {
      sums[r] = FMA(weights[r][h * 4], x.x, sums[r]);
      sums[r] = FMA(weights[r][h * 4 + 1], x.y, sums[r]);
      sums[r] = FMA(weights[r][h * 4 + 2], x.z, sums[r]);
      sums[r] = FMA(weights[r][h * 4 + 3], x.w, sums[r]);
    }
  }
}

KERNEL void linear(GLOBAL u8 *dst, GLOBAL const u8 *x, GLOBAL const u8 *base, LinearJob job) {
  SHARED float values[TABLE];
  SHARED float slab[GROUP_INPUTS * THREADS / TEAM * SUMS_PITCH] __attribute__((aligned(16))); // and then the sums
  Product p = job.product;
  p.beta = 0; // so that blend's code for any other is left out
  u32 batches = (u32)((p.m + GROUP_INPUTS - 1) / GROUP_INPUTS), band = GROUP / batches;
  u64 firstInput = (u64)(GROUP - band * batches) * GROUP_INPUTS;
  int inputs = atMost(p.m - firstInput, GROUP_INPUTS);
  if (job.weights.scaling != UNSCALED) values[THREAD] = ((GLOBAL const float *)base)[THREAD];
  BARRIER();

  float sums[GROUP_INPUTS][TEAM_ROWS], weights[TEAM_ROWS][8];
  EACH(r, TEAM_ROWS) EACH(j, 8) sums[j][r] = weights[r][j] = 0;
  u32 done = 0;
  ROLLED do {
    stashInputs(slab, x, firstInput, inputs, done + THREAD, p);
    loadWeights(weights, base, values, band * GROUP_ROWS + THREAD / TEAM * TEAM_ROWS, done + THREAD % TEAM * 8, job);
    BARRIER();
    EACH(i, GROUP_INPUTS) if (i < inputs) addProducts(sums[i], weights, slab, i);
    BARRIER(); // before the slab is overwritten
    done += THREADS;
  } while (done < p.k);

  // One thread adds up a team's sums for one input, in order. The sums move up, since registers cannot be indexed.
  u32 team = THREAD % (THREADS / TEAM), input = THREAD / (THREADS / TEAM);
  ROLLED for (int r = 0; r < TEAM_ROWS; r++) {
    EACH(i, GROUP_INPUTS) {
      slab[(i * (THREADS / TEAM) + THREAD / TEAM) * SUMS_PITCH + THREAD % TEAM] = sums[i][0];
      EACH(next, TEAM_ROWS - 1) sums[i][next] = sums[i][next + 1];
    }
    BARRIER();
    u32 row = band * GROUP_ROWS + team * TEAM_ROWS + r;
    if ((int)input < inputs && row < p.n) {
      float sum = 0;
      EACH(member, TEAM) sum += slab[THREAD * SUMS_PITCH + member];
      blend(dst, firstInput + input, row, sum, 1, p);
    }
    BARRIER();
  }
}
