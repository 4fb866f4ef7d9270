#include "expr/bounds.hpp"

#include "device/architectures.hpp"
#include "dispatch/launches.hpp"
#include "expr/parse.hpp"
#include "expr/print.hpp"
#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

Expr random_formula(std::mt19937& random, int depth) {
  const std::array<Value, 9> literals = {0, 1, 2, 7, 64, -3, std::int64_t{1} << 40, true, 1.5};
  if (depth == 0 || random() % 6 == 0) {
    return random() % 2 == 0 ? make_name(random() % 2 == 0 ? "a" : "b")
                             : make_literal(literals.at(random() % literals.size()));
  }
  const auto op = static_cast<Op>(2 + random() % (static_cast<unsigned>(Op::sqrt) - 1));
  const bool is_unary = (op >= Op::negate && op <= Op::complement) || op >= Op::pow2;
  std::vector<Expr> operands(op == Op::choose ? 3 : is_unary ? 1 : 2);
  for (Expr& operand : operands) operand = random_formula(random, depth - 1);
  return make_operation(op, operands);
}

std::optional<std::int64_t> integer_or_nothing(const Expr& formula, const Scope& scope) {
  try {
    return as_integer(evaluate(formula, scope));
  } catch (const ExprError&) {
    return std::nullopt;
  }
}

TEST(IntervalArithmetic, BoundsHoldAndSimplifyingKeepsTheValue) {
  std::mt19937 random(41);
  const std::array<std::int64_t, 8> ends = {-9, 0, 1, 1, 5, 100, std::int64_t{1} << 33, INT64_MAX};
  int safe = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    const Expr formula = random_formula(random, 3);
    NameBounds names;
    for (const char* name : {"a", "b"}) {
      const auto [least, most] = std::minmax(ends.at(random() % 8), ends.at(random() % 8));
      names[name] = {least, most};
    }
    const Bounds bounds = bounds_of(formula, names);
    safe += bounds.may_fail ? 0 : 1;
    for (int probe = 0; probe < 6; ++probe) {
      Scope scope;
      for (const auto& [name, own] : names)
        scope.set(name, std::clamp(ends.at(random() % 8) - probe % 2, own.least, own.most));
      const auto value = integer_or_nothing(formula, scope);
      ASSERT_TRUE(value ? *value >= bounds.least && *value <= bounds.most : bounds.may_fail)
          << to_text(formula);
      ASSERT_EQ(integer_or_nothing(simplify(formula, names), scope), value) << to_text(formula);
    }
  }
  EXPECT_GT(safe, 1000);
}

TEST(IntervalArithmetic, DropsWhatCannotBind) {
  const Expr formula = parse_expression("min(max(1, n * 1), 500) + (n > 200 ? 3 : 0) + min(n, 8)");
  EXPECT_EQ(to_text(simplify(formula, {{"n", {1, 100}}})), "n + min(n, 8)");
}

TEST(OccupancyFormula, GivesWhatTheArchitectureDoes) {
  std::mt19937 random(42);
  for (int trial = 0; trial < 300; ++trial) {
    const Architecture& gpu = *find_architecture(std::array{75, 80, 89, 90, 120}.at(trial % 5));
    const Resources used{.registers = std::int64_t(16 + random() % 200),
                         .static_shared_bytes = std::int64_t(random() % 9000)};
    const Geometry sizes{.block = {std::int64_t(1 + random() % 256), 2, 1},
                         .shared_memory = std::int64_t(random() % 50'000)};
    Results results;
    results.environment.facts = gpu.device().facts.bindings();
    const Bindings shape = {{"x", sizes.block[0]}, {"bytes", sizes.shared_memory}};
    const std::vector<BuildRecord> builds = {{"", "k", {}, used}};
    const Expr formula =
        occupancy_of({"k", {"1"}, {"x", "2"}, {}, "bytes"}, 0, {{&shape, &builds}}, results);
    EXPECT_EQ(as_integer(evaluate(formula, scope_of(shape))), gpu.blocks_per_sm(sizes, used));
  }
}

}  // namespace
}  // namespace ksweep::test
