// One token of the gated delta rule on one CPU core, with the algebra of decode.cu.
//
// WIDTH floats make a vector, TILE_ROWS rows share each load of q and k, and the state is
// prefetched PREFETCH_ROWS ahead.

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace gdn_host {

constexpr int head_size = 128;

using Head = std::array<float, head_size>;

inline float widen(std::uint16_t bits) {
  return std::bit_cast<float>(static_cast<std::uint32_t>(bits) << 16);
}

// To nearest, ties to even.
inline std::uint16_t narrow(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16;
}

template <int WIDTH>
struct Native {
  // NOLINTNEXTLINE(modernize-use-using): g++ drops the attribute from an alias.
  typedef float Vector __attribute__((vector_size(WIDTH * sizeof(float))));
};

template <int WIDTH>
struct Lanes {
  using Vector = typename Native<WIDTH>::Vector;

  Vector value{};

  static Lanes at(const float* place) {
    Lanes lanes;
    std::memcpy(&lanes.value, place, sizeof(Vector));
    return lanes;
  }

  void store(float* place) const { std::memcpy(place, &value, sizeof(Vector)); }

  float sum() const {
    if constexpr (WIDTH == 1) {
      return value[0];
    } else {
      std::array<Lanes<WIDTH / 2>, 2> halves;
      std::memcpy(static_cast<void*>(halves.data()), &value, sizeof(Vector));
      return Lanes<WIDTH / 2>{halves[0].value + halves[1].value}.sum();
    }
  }
};

template <int WIDTH>
float dot(const Head& a, const Head& b) {
  Lanes<WIDTH> sums;
  for (int j = 0; j < head_size; j += WIDTH) {
    sums.value += Lanes<WIDTH>::at(&a[j]).value * Lanes<WIDTH>::at(&b[j]).value;
  }
  return sums.sum();
}

template <int WIDTH>
Head load_head(const std::uint16_t* raw, float scale, bool l2norm) {
  Head head;
  for (int j = 0; j < head_size; ++j) head[j] = widen(raw[j]);
  const float factor = l2norm ? scale / std::sqrt(dot<WIDTH>(head, head) + 1e-6F) : scale;
  for (float& element : head) element *= factor;
  return head;
}

struct Step {
  Head query;
  Head key;
  float key_query;
  float alpha;
  float beta;
};

template <int WIDTH, int TILE_ROWS>
void update_tile(const Step& step, float* tile, const std::uint16_t* v, std::uint16_t* o) {
  using Vector = Lanes<WIDTH>;
  std::array<Vector, TILE_ROWS> row_key;
  std::array<Vector, TILE_ROWS> row_query;
  for (int j = 0; j < head_size; j += WIDTH) {
    for (int i = 0; i < TILE_ROWS; ++i) {
      const Vector row = Vector::at(tile + i * head_size + j);
      row_key[i].value += row.value * Vector::at(&step.key[j]).value;
      row_query[i].value += row.value * Vector::at(&step.query[j]).value;
    }
  }
  const float alpha = step.alpha;
  for (int i = 0; i < TILE_ROWS; ++i) {
    const float correction = step.beta * (widen(v[i]) - alpha * row_key[i].sum());
    o[i] = narrow(alpha * row_query[i].sum() + correction * step.key_query);
    for (int j = 0; j < head_size; j += WIDTH) {
      float* const place = tile + i * head_size + j;
      Vector{alpha * Vector::at(place).value + correction * Vector::at(&step.key[j]).value}.store(
          place);
    }
  }
}

template <int WIDTH, int TILE_ROWS, int PREFETCH_ROWS>
void decode(const std::uint16_t* q, const std::uint16_t* k, const std::uint16_t* v,
            const std::uint16_t* a, const std::uint16_t* b, const float* a_log,
            const float* dt_bias, float* state, std::uint16_t* o, std::int64_t batch, int heads,
            int value_heads, float scale, bool l2norm) {
  constexpr int floats_per_line = 16;
  const std::int64_t rows = batch * value_heads * head_size;
  for (std::int64_t pair = 0; pair < batch * value_heads; ++pair) {
    const std::int64_t value_head = pair % value_heads;
    const std::int64_t head = pair / (value_heads / heads);
    const float x = widen(a[pair]) + dt_bias[value_head];
    const float softplus = x <= 20 ? std::log1p(std::exp(x)) : x;
    Step step{load_head<WIDTH>(q + head * head_size, scale, l2norm),
              load_head<WIDTH>(k + head * head_size, 1, l2norm), 0,
              std::exp(-std::exp(a_log[value_head]) * softplus),
              1 / (1 + std::exp(-widen(b[pair])))};
    step.key_query = dot<WIDTH>(step.key, step.query);

    for (std::int64_t row = pair * head_size; row < (pair + 1) * head_size; row += TILE_ROWS) {
      if (PREFETCH_ROWS > 0 && row + PREFETCH_ROWS + TILE_ROWS <= rows) {
        for (int j = 0; j < TILE_ROWS * head_size; j += floats_per_line) {
          __builtin_prefetch(state + (row + PREFETCH_ROWS) * head_size + j, 1);
        }
      }
      update_tile<WIDTH, TILE_ROWS>(step, state + row * head_size, v + row, o + row);
    }
  }
}

}  // namespace gdn_host
