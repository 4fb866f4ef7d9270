// The chunked gated delta rule in float, as one kernel with the state in registers. A block takes
// 128 / CTAS rows of one state, and a thread ROWS x COLUMNS of those. Each stage has a warp that
// fills it chunks ahead, so the warps with the state never wait for each other. See
// docs/gdn_prefill.md.

#include "chunk_stage.cuh"

template <int COUNT>
struct alignas(4 * COUNT) Floats {
  float at[COUNT];

  __device__ static Floats& from(float& first) { return reinterpret_cast<Floats&>(first); }
};

// A warp's rows of the state. The lanes that share a row each answer for one token in `lanes`.
template <int CHUNK, int BLOCK_ROWS, int ROWS, int COLUMNS>
class StateRows {
 public:
  using Stage = ChunkStage<CHUNK, BLOCK_ROWS>;
  using Table = float[CHUNK][BLOCK_ROWS + 4];  // By token and row.

  __device__ explicit StateRows(const Problem& p) : p_(p) {
    for_each_quad([&](float4& s, int at) { s = reinterpret_cast<const float4*>(p_.s0)[at]; });
  }

  __device__ void store() {
    for_each_quad([&](float4& s, int at) { reinterpret_cast<float4*>(p_.s1)[at] = s; });
  }

  __device__ void advance(Stage& stage, Table& spare, int first) {
    recall(stage, spare);
    __syncwarp();
    solve(stage);
    write_outputs(stage, spare, first);
    __syncwarp();
    update(stage, spare);
  }

 private:
  static constexpr int lanes = head_size / COLUMNS;
  // Neighbouring lanes take other rows: shared memory serves a pair that reads one quad as one.
  static constexpr int lane_step = 32 / lanes;
  static constexpr int own_quads = COLUMNS / 4;
  using Rows = Floats<ROWS>;

  template <typename Visit>
  __device__ void for_each_quad(Visit visit) {
#pragma unroll
    for (int i = 0; i < ROWS * own_quads; ++i) {
      const int row = blockIdx.x * BLOCK_ROWS + row_ + i / own_quads;
      visit(state_[i / own_quads][i % own_quads], row * quads + i % own_quads * lanes + part_);
    }
  }

  __device__ Rows& own(Table& table, int token) const { return Rows::from(table[token][row_]); }

  // Takes the decayed S k off v, and leaves the decayed S q in `recalled`.
  __device__ void recall(Stage& stage, Table& recalled) const {
#pragma unroll(4 / ROWS)
    for (int pass = 0; pass < 2 * CHUNK / lanes; ++pass) {
      const bool is_key = pass % 2 == 0;
      const int first = pass / 2 * lanes;
      const auto* vectors = (is_key ? stage.k : stage.q) + first;
      float dots[lanes][ROWS] = {};
#pragma unroll
      for (int at = 0; at < lanes * own_quads; ++at) {
        const int slot = at % lanes;
        const int quad = at / lanes;
        const float4 vector = vectors[slot ^ part_][quad * lanes + part_];
#pragma unroll
        for (int r = 0; r < ROWS; ++r)
          dots[slot][r] = add_dot(dots[slot][r], state_[r][quad], vector);
      }
      sum_crossed<lane_step>(dots);
      const int i = first + part_;
      const float decay = __expf(stage.gate_sums[i]);
      Rows rows = own(stage.v, i);
#pragma unroll
      for (int r = 0; r < ROWS; ++r)
        rows.at[r] = is_key ? rows.at[r] - decay * dots[0][r] : decay * dots[0][r];
      own(is_key ? stage.v : recalled, i) = rows;
    }
  }

  // Adds a row of a triangle times the table's tokens, up to the group that starts at `last`.
  __device__ Rows add_mix(Rows sum, float* factors, Table& table, int last) const {
    for (int first = 0; first <= last; first += lanes) {
#pragma unroll
      for (int j = 0; j < lanes; j += 4) {
        const Floats<4> four = Floats<4>::from(factors[first + j]);
#pragma unroll
        for (int m = 0; m < 4; ++m) {
          const Rows rows = own(table, first + j + m);
#pragma unroll
          for (int r = 0; r < ROWS; ++r) sum.at[r] = fmaf(four.at[m], rows.at[r], sum.at[r]);
        }
      }
    }
    return sum;
  }

  // Turns v into n in place. The last tokens go first, since they read the earlier ones.
  __device__ void solve(Stage& stage) const {
    for (int first = CHUNK - lanes; first >= 0; first -= lanes) {
      const Rows news = add_mix({}, stage.solver[first + part_], stage.v, first);
      __syncwarp();
      own(stage.v, first + part_) = news;
    }
    __syncwarp();
  }

  // Leaves in `recalled` each n, decayed to the chunk's end.
  __device__ void write_outputs(Stage& stage, Table& recalled, int first_token) const {
    for (int first = 0; first < CHUNK; first += lanes) {
      const int i = first + part_;
      Rows outputs = add_mix(own(recalled, i), stage.p[i], stage.v, first);
      Rows news = own(stage.v, i);
      const float to_end = __expf(stage.gate_sums[CHUNK - 1] - stage.gate_sums[i]);
#pragma unroll
      for (int r = 0; r < ROWS; ++r) {
        outputs.at[r] *= p_.scale;
        news.at[r] *= to_end;
      }
      own(recalled, i) = news;
      if (first_token + i < p_.tokens)
        Rows::from(p_.o[p_.value_at(first_token + i) + blockIdx.x * BLOCK_ROWS + row_]) = outputs;
    }
  }

  __device__ void update(const Stage& stage, Table& decayed_news) {
    const float decay = __expf(stage.gate_sums[CHUNK - 1]);
    for_each_quad([&](float4& s, int) {
      s = {decay * s.x, decay * s.y, decay * s.z, decay * s.w};
    });
#pragma unroll 4
    for (int j = 0; j < CHUNK; ++j) {
      const Rows news = own(decayed_news, j);
#pragma unroll
      for (int quad = 0; quad < own_quads; ++quad) {
        const float4 key = stage.k[j][quad * lanes + part_];
#pragma unroll
        for (int r = 0; r < ROWS; ++r) {
          float4& s = state_[r][quad];
          s = {fmaf(news.at[r], key.x, s.x), fmaf(news.at[r], key.y, s.y),
               fmaf(news.at[r], key.z, s.z), fmaf(news.at[r], key.w, s.w)};
        }
      }
    }
  }

  const Problem& p_;
  const int part_ = threadIdx.x % 32 / lane_step;
  const int row_ = (threadIdx.x / 32 * lane_step + threadIdx.x % lane_step) * ROWS;
  float4 state_[ROWS][own_quads];
};

template <int CHUNK, int CTAS, int ROWS, int COLUMNS, int STAGES, int MIN_BLOCKS,
          int STATE_THREADS = head_size / CTAS / ROWS*(head_size / COLUMNS)>
__global__ void __launch_bounds__(STATE_THREADS + 32 * STAGES, MIN_BLOCKS)
    prefill_chunked(const Problem whole) {
  using State = StateRows<CHUNK, head_size / CTAS, ROWS, COLUMNS>;
  extern __shared__ float4 memory[];
  auto* const stages = reinterpret_cast<typename State::Stage*>(memory);
  auto& spare = reinterpret_cast<typename State::Table&>(stages[STAGES]);
  const Problem p = whole.own_head();
  if (threadIdx.x < STAGES) {
    stages[threadIdx.x].full.init(32);
    stages[threadIdx.x].empty.init(STATE_THREADS);
  }
  __syncthreads();

  if (threadIdx.x >= STATE_THREADS) {
    const int own = (threadIdx.x - STATE_THREADS) / 32;
    auto& stage = stages[own];
    stage.clear_triangle();
    for (int first = own * CHUNK, parity = 1; first < p.tokens;
         first += STAGES * CHUNK, parity ^= 1) {
      stage.empty.wait(parity);
      stage.fill(p, first);
      stage.full.arrive();
    }
    return;
  }

  State state(p);
  RingPosition ring;
  for (int first = 0; first < p.tokens; first += CHUNK, ring.advance(STAGES)) {
    auto& stage = stages[ring.stage];
    stage.full.wait(ring.parity);
    state.advance(stage, spare, first);
    stage.empty.arrive();
    __syncwarp();  // The next chunk overwrites `spare`.
  }
  state.store();
}
