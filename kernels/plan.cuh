// What the host hands to the kernels. crates/cuda/src/abi.rs is the twin of this file, field for field.
#pragma once

typedef unsigned char u8;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef long long i64;

// As in ozyd-dsp's Encoding.
constexpr float FLOAT_LIMIT = 1e12f;

constexpr u32 RADIX_BITS = 5, RADIX_MASK = 31, TWIDDLE_GROUP = 16;

struct FftPlan {
  const float2* twiddles;  // pass after pass, [j / TWIDDLE_GROUP][r - 1][j % TWIDDLE_GROUP]
  const u32* order;        // where each bin ends up
  u64 radices;             // the first pass lowest
  u32 size;
  u32 span;                // the size over the first radix
  u32 pitch;               // the span, or one more
  u32 padding;             // 2^32 / span rounded up, or zero where the pitch is the span
};

// Shared by all chains with equal filters.
struct Filter {
  FftPlan coarse_fft;
  FftPlan sharp_fft;
  const float* weights;
  const float2* responses;  // null without a sharp stage
  u64 step_whole;           // the resampler's; both parts are zero without one
  u64 step_fraction;
  u32 weight_count;
  u32 hop;
  u32 skip;
  u32 delay;
  u32 partitions;
  u32 unused;
};

struct Chain {
  const Filter* filter;
  const float2* bins;
  float2* state;  // the sharp stage's two blocks of input and its spectra, then the resampler's input
  float2* spill;  // room for the transforms, where shared memory is too small
  u64 start;      // phases, in 2^-64 turns
  u64 per_block;
  u64 per_sample;
  u32 first_bin;
  u32 output;
};

struct Unpack {
  const u8* frames;  // null for zeros
  float2* ring;      // receiver after receiver
  u32 ring_len;
  u32 position;
  u32 skip;
  u32 samples;
  u32 tile_frames;
  u32 encoding;
  u32 receivers;
  u32 frame_bytes;
  u32 rows;
  u32 header_bytes;
  u32 row_stride;
  u32 receiver_stride;
  u32 paired;  // the ring holds one float a sample, which a transform takes in pairs
  u32 unused;
};

enum : u32 { COLUMNS_IN = 1, COLUMNS_OUT = 2 };

// Transforms every line of some matrices. A line is a row, or where a flag says so a column.
struct Transform {
  FftPlan fft;
  const float2* input;  // a ring for each matrix
  float2* output;
  const float2* twiddles;  // one for each output of a matrix, or null
  u32 input_len;
  u32 input_start;
  u32 lines;
  u32 tile;   // lines that one item takes
  u32 tiles;  // in a matrix
  u32 flags;
};

struct Chains {
  const Chain* chains;
  const float4* resampler_table;
  float2* output;
  u64 block;
  u64 bin_step;  // minus a turn over `bins` where real samples were transformed in pairs, or else zero
  u32 count;
  u32 bins;
  u32 team_size;    // threads that share a chain: a warp or the thread block
  u32 team_points;  // of shared memory
};

struct Frames {
  FftPlan fft;
  const float2* ring;
  const float* window;
  double* power;  // an array for each item
  float2* spill;  // likewise, or null
  u64 spacing;
  u64 bin_step;  // as in Chains
  u32 fraction;
  u32 position;
  u32 ring_len;
  u32 frames;
};

struct Row {
  double* power;
  float* output;
  double scale;
  u32 parts;
  u32 size;
  u32 first_bin;
  u32 bins;
  float floor_db;
  u32 unused;
};

struct __align__(16) Instruction {
  u32 code;
  u32 receiver;
  float2 constant;
};

struct Combine {
  const Instruction* program;
  float2* ring;
  u32 length;
  u32 ring_len;
  u32 receiver;  // the one that is computed
  u32 position;
  u32 samples;
  u32 lanes;     // samples that an item takes
};

struct Pack {
  const float* audio;
  uint2* frames;
  u64 rows;
};

struct Copy {
  const uint4* from;
  uint4* to;
  u64 count;
};

enum : u32 { UNPACK, TRANSFORM, CHAINS, FRAMES, ROW, COPY, COMBINE, PACK };

// One stage of a block. Its items are independent, and each is one thread block's work.
struct __align__(16) Step {
  u32 kind;
  u32 items;
  u32 shared_bytes;
  u32 threads;
  union {
    Unpack unpack;
    Transform transform;
    Chains chains;
    Frames frames;
    Row row;
    Copy copy;
    Combine combine;
    Pack pack;
    u64 words[14];
  };
};

constexpr u32 MAILBOX_STEPS = 16;
// One warp reads the mailbox's first line and these many steps at once.
constexpr u32 POLLED_STEPS = 3;

// In mapped host memory. Each side writes its own cache lines.
struct Mailbox {
  u32 posted;  // a serial number times 256, plus the count of steps
  u32 stop;
  u64 seal;    // `posted` plus the digests of the polled steps' words
  u32 unused[28];
  Step steps[MAILBOX_STEPS];
  u32 done;  // the last `posted` that is finished
};

static_assert(sizeof(Step) == 128 && sizeof(Filter) == 136 && sizeof(Chain) == 64, "as in abi.rs");

// Each stage lays out the thread block's dynamic shared memory as it likes.
extern __shared__ uint4 shared_memory[];
