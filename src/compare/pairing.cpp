#include "compare/pairing.hpp"

#include <algorithm>

#include "support/error.hpp"

namespace ksweep {
namespace {

// The values that the other side's shapes are taken to have, on the axes that it lacks.
Bindings implied_values(const SideShapes& own, const SideShapes& other) {
  Bindings values;
  if (own.all.empty()) return values;
  for (const Binding& axis : own.all[0]) {
    const auto has_it = [&](const Bindings& shape) {
      return std::count(shape.begin(), shape.end(), axis) > 0;
    };
    const auto names_it = [&](const Bindings& shape) {
      return find_value(shape, axis.name) != nullptr;
    };
    if (std::any_of(other.all.begin(), other.all.end(), names_it)) continue;
    if (std::all_of(own.all.begin(), own.all.end(), has_it)) {
      values.push_back(axis);
    } else if (const Value* usual = find_value(own.defaults, axis.name)) {
      values.push_back({axis.name, *usual});
    }
  }
  return values;
}

// As text, since Google Benchmark's names do not tell 8 from "8".
Strings shape_keys(const std::vector<Bindings>& shapes, const Bindings& implied) {
  Strings keys;
  for (Bindings shape : shapes) {
    std::erase_if(shape, [&](const Binding& axis) {
      return std::count(implied.begin(), implied.end(), axis) > 0;
    });
    for (Binding& axis : shape) axis.value = to_token(axis.value);
    keys.push_back(key_of({"", shape}));
  }
  return keys;
}

const VariantResult* listed(const ShapeResult& shape, const VariantName& name) {
  if (const VariantResult* found = shape.find(name)) return found;
  const std::string key = key_of(name);
  const auto found = std::find_if(shape.variants.begin(), shape.variants.end(),
                                  [&](const auto& one) { return key_of(one.name) == key; });
  return found == shape.variants.end() ? nullptr : &*found;
}

ComparedSide side_of(const SideResult& result) {
  if (!result.time) return {};
  ComparedSide side{result.time->median};
  if (!result.chosen->implementation.empty()) side.variant = result.chosen;
  const VariantResult* variant = result.shape->find(*result.chosen);
  for (const BuildRecord& build :
       variant != nullptr ? variant->builds : std::vector<BuildRecord>()) {
    if (!build.resources) continue;
    side.registers = std::max(side.registers.value_or(0), build.resources->registers);
    side.spill_bytes = side.spill_bytes.value_or(0) + build.resources->spill_store_bytes +
                       build.resources->spill_load_bytes;
  }
  return side;
}

std::string outcome_text(const Outcome& outcome) {
  return fmt::format("{}: {}", name_of(outcome.status),
                     shorten(outcome.detail.substr(0, outcome.detail.find('\n')), 200));
}

std::string why_broken(const SideResult& side) {
  if (side.shape->skipped) return "skipped: " + shorten(*side.shape->skipped, 200);
  if (side.chosen) {
    const VariantResult* pinned = side.shape->find(*side.chosen);
    return pinned != nullptr ? outcome_text(pinned->outcome)
                             : side.chosen->text() + " is missing or excluded";
  }
  const auto& all = side.shape->variants;
  const auto worst = std::max_element(
      all.begin(), all.end(), [](auto& x, auto& y) { return x.outcome.status < y.outcome.status; });
  return worst == all.end() || worst->outcome.ok() ? "no valid variant"
                                                   : outcome_text(worst->outcome);
}

// Variants that fail here, but not in the same way on the other side.
std::vector<const VariantResult*> own_failures(const ShapeResult& here, const ShapeResult& other) {
  std::map<std::string, Status> failed_there;
  for (const VariantResult& variant : other.variants) {
    if (!variant.outcome.ok()) failed_there[key_of(variant.name)] = variant.outcome.status;
  }
  std::vector<const VariantResult*> failures;
  for (const VariantResult& variant : here.variants) {
    if (variant.outcome.ok() || variant.outcome.status == Status::excluded) continue;
    const auto twin = failed_there.find(key_of(variant.name));
    if (twin == failed_there.end() || twin->second != variant.outcome.status)
      failures.push_back(&variant);
  }
  return failures;
}

// As GCC, Clang and NVRTC word it.
bool lacks_a_file(const Outcome& outcome) {
  const std::array phrases = {"No such file", "file not found", "open source file"};
  return outcome.status == Status::compile_error &&
         std::any_of(phrases.begin(), phrases.end(), [&](const char* phrase) {
           return outcome.detail.find(phrase) != std::string::npos;
         });
}

// Both sides have a winner, but a reviewer should hear of these. Where A's tree lacks a file, its
// best variant may be among those that failed, and any slowdown of B would be hidden.
void note_own_failures(const ShapeResult& a, const ShapeResult& b, ComparedShape& compared) {
  const auto in_a = own_failures(a, b);
  const auto in_b = own_failures(b, a);
  const auto unbuilt = std::find_if(in_a.begin(), in_a.end(),
                                    [](const auto* one) { return lacks_a_file(one->outcome); });
  Strings notes;
  if (!in_a.empty()) {
    const Outcome& shown = (unbuilt != in_a.end() ? *unbuilt : in_a[0])->outcome;
    notes.push_back(fmt::format("in A only, {} with {}", count_of(in_a.size(), "variant"),
                                outcome_text(shown)));
  }
  if (!in_b.empty()) {
    notes.push_back(fmt::format("{} newly {}", count_of(in_b.size(), "variant"),
                                outcome_text(in_b[0]->outcome)));
  }
  compared.detail = join(notes, "; ");
  if (unbuilt != in_a.end()) compared.verdict = Change::broken;
}

}  // namespace

std::vector<ShapePair> pair_shapes(const SideShapes& a, const SideShapes& b) {
  std::vector<ShapePair> pairs;
  std::map<std::string, std::size_t> in_a;
  for (const std::string& key : shape_keys(a.all, implied_values(a, b))) {
    in_a[key] = pairs.size();
    pairs.push_back({pairs.size(), std::nullopt});
  }
  const Strings b_keys = shape_keys(b.all, implied_values(b, a));
  for (std::size_t i = 0; i < b_keys.size(); ++i) {
    const auto found = in_a.find(b_keys[i]);
    (found == in_a.end() ? pairs.emplace_back() : pairs[found->second]).b = i;
  }
  return pairs;
}

std::optional<VariantName> Pin::table_pick(const std::string& kernel, const std::string& device,
                                           const Bindings& shape) const {
  const DeviceTable* own = table->find_or_only(device);
  if (table->kernel != kernel || own == nullptr) {
    throw InputError("--pin: the table has no rules for {} on {}; give that kernel's own table",
                     kernel, device);
  }
  return table->pick_at(*own, shape);
}

SideResult side_result(const Results& results, std::optional<std::size_t> position,
                       const Pin& pin) {
  if (!position) return {};
  const ShapeResult& shape = results.shapes[*position];
  if (shape.skipped) return {.shape = &shape, .is_unreached = !results.complete};
  const std::optional<Finalist>& finalist = pin.baseline ? shape.baseline : shape.winner;
  if (!pin.table)
    return finalist ? SideResult{&shape, finalist->name, finalist->time} : SideResult{&shape};
  const auto pick = pin.table_pick(results.kernel, results.environment.device, shape.shape);
  if (!pick) return {};
  const VariantResult* variant = listed(shape, *pick);
  return variant != nullptr ? SideResult{&shape, variant->name, variant->time}
                            : SideResult{&shape, pick};
}

std::optional<ComparedShape> compare_sides(const std::string& kernel, const SideResult& a,
                                           const SideResult& b) {
  if (a.shape == nullptr && b.shape == nullptr) return std::nullopt;
  ComparedShape compared{kernel, (b.shape != nullptr ? b : a).shape->shape, Change::unsure,
                         side_of(a), side_of(b)};
  for (const SideResult* side : {&a, &b}) {
    if (side->shape != nullptr && side->shape->weight) compared.weight = side->shape->weight;
  }
  if (b.shape == nullptr || (b.is_unreached && a.shape != nullptr)) {
    compared.verdict = Change::only_a;
  } else if (b.is_unreached || (b.time && a.shape == nullptr)) {
    compared.verdict = Change::only_b;
  } else if (!a.time || !b.time) {
    compared.verdict = Change::broken;
    compared.detail = b.time ? "in A, " + why_broken(a) : why_broken(b);
  } else {
    note_own_failures(*a.shape, *b.shape, compared);
  }
  return compared;
}

std::string no_pick_warning(const Bindings& shape) {
  return fmt::format("{} was not compared: the pinned table has no pick for it", describe(shape));
}

}  // namespace ksweep
