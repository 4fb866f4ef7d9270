#include "tune/certification.hpp"

#include <algorithm>

#include "model/scopes.hpp"
#include "tune/shortlist.hpp"

namespace ksweep {
namespace {

constexpr std::size_t least_certified = 8;
constexpr std::size_t most_spare_orders = 1000;

// Time for repeated launches at a build's probe shape.
constexpr double thorough_seconds = 5;
// The same at the other shapes where variants win or are picked: for all together, and for each.
constexpr double shared_seconds = 0.25;
constexpr double least_seconds = 0.008;

std::vector<double> sizes_of(const Results& results, const Kernel& kernel,
                             const DeviceFacts& device) {
  std::vector<double> sizes;
  constexpr double flops_per_byte = 256;  // That a GPU does in about the same time.
  for (const ShapeResult& shape : results.shapes) {
    sizes.push_back(shape.work_bytes ? *shape.work_bytes
                    : shape.winner   ? buffer_bytes(kernel, shape.shape, device)
                                     : 0);
    sizes.back() += shape.work_flops.value_or(0) / flops_per_byte;
  }
  return sizes;
}

std::string code_of(const VariantResult& variant) {
  std::string code;
  for (const BuildRecord& build : variant.builds)
    code += build.entry + " " + join(build.macros) + "\n";
  return code;
}

void warn_once(ShapeResult& shape, const std::string& text) {
  const std::string warning = fmt::format("{}: {}", certification_word, text);
  if (!contains(shape.warnings, warning)) shape.warnings.push_back(warning);
}

}  // namespace

CertificationRound::CertificationRound(Results& results, const Space& space,
                                       const DeviceFacts& device, const TuneOptions& options,
                                       int number)
    : results_(&results),
      space_(&space),
      probe_shapes_(results, sizes_of(results, space.kernel(), device)),
      positions_(results.shapes.size()),
      orders_(results.shapes.size()) {
  find_builds();
  plan(options, number);
}

void CertificationRound::find_builds() {
  std::map<std::pair<VariantId, std::string>, std::size_t> known;
  for (std::size_t shape = 0; shape < results_->shapes.size(); ++shape) {
    const std::vector<VariantResult>& variants = results_->shapes[shape].variants;
    const VariantResult* fastest = results_->shapes[shape].fastest();
    for (std::size_t i = 0; i < variants.size(); ++i) {
      if (!variants[i].time) continue;
      const VariantId id = space_->find(variants[i].name).value();
      positions_[shape][id] = i;
      const auto [place, is_new] = known.try_emplace({id, code_of(variants[i])}, builds_.size());
      if (is_new) builds_.push_back({space_->candidate(id)});
      VariantBuild& build = builds_[place->second];
      build.shapes.push_back(shape);
      build.best_ratio =
          std::min(build.best_ratio, variants[i].time->median / fastest->time->median);
    }
  }
  std::stable_sort(
      builds_.begin(), builds_.end(),
      [](const VariantBuild& a, const VariantBuild& b) { return a.best_ratio < b.best_ratio; });
}

VariantResult& CertificationRound::result_of(std::size_t shape, VariantId id) {
  return results_->shapes[shape].variants[positions_[shape].at(id)];
}

void CertificationRound::plan(const TuneOptions& options, int number) {
  Shortlist list = options.certifies_for_tables
                       ? shortlist_of(*results_, least_certified << std::min(number, 16))
                       : finalists_of(*results_);
  double leading = 0;
  for (std::size_t shape = 0; shape < list.at_shape.size(); ++shape) {
    const auto watched =
        options.watched ? options.watched(results_->shapes[shape].shape) : std::nullopt;
    if (watched) list.at_shape[shape].insert(key_of(*watched));
    leading += static_cast<double>(list.at_shape[shape].size());
  }
  const double most_seconds = options.time_limit_seconds.value_or(1e9) / 10;
  const double usual_seconds = std::max(least_seconds, shared_seconds / std::max(leading, 1.0));
  // Where a variant does not lead, only a small sweep can afford more than fresh inputs.
  const double spare_seconds = usual_seconds > 2 * least_seconds ? usual_seconds / 10 : 0;

  for (VariantBuild& build : builds_) {
    const std::string key = key_of(name_of(build.candidate));
    const auto leads_at = [&](std::size_t shape) { return list.at_shape[shape].contains(key); };
    const auto is_certified_at = [&](std::size_t shape) {
      return result_of(shape, build.candidate.id).certified == true;
    };
    const bool leads = std::any_of(build.shapes.begin(), build.shapes.end(), leads_at);
    const bool may_be_anywhere = list.anywhere.contains(key);
    build.is_certified = leads || may_be_anywhere ||
                         std::any_of(build.shapes.begin(), build.shapes.end(), is_certified_at);
    if (!leads && !may_be_anywhere) continue;
    const std::size_t probe = probe_shapes_.main_one(build.shapes);
    for (const std::size_t shape : build.shapes) {
      if (is_certified_at(shape) || !(shape == probe || may_be_anywhere || leads_at(shape)))
        continue;
      const double seconds = shape == probe    ? thorough_seconds / (leads ? 1 : 5)
                             : leads_at(shape) ? usual_seconds
                                               : spare_seconds;
      orders_[shape].push_back({build.candidate, std::min(seconds, most_seconds), shape == probe});
    }
  }
}

std::vector<CertifyOrder> CertificationRound::orders_at(std::size_t shape) const {
  std::vector<CertifyOrder> orders = orders_[shape];
  std::erase_if(orders,
                [&](const CertifyOrder& order) { return failed_.contains(order.candidate.id); });
  return orders;
}

void CertificationRound::note_findings(std::size_t shape, const Candidate& candidate,
                                       const Certificate& certificate) {
  VariantResult& variant = result_of(shape, candidate.id);
  if (!certificate.outcome.ok()) {
    if (variant.outcome.ok()) variant.outcome = certificate.outcome;
    variant.certified = false;
    failed_.insert(candidate.id);
    return;
  }
  for (const std::string& text : certificate.warnings)
    warned_[{shape, text.substr(0, text.find(": "))}][variant.name.text()] = text;
  if (!certificate.has_hazard || variant.has_hazard) return;
  has_new_hazard_ = true;
  for (std::size_t other = 0; other < positions_.size(); ++other) {
    if (positions_[other].contains(candidate.id)) result_of(other, candidate.id).has_hazard = true;
  }
}

void CertificationRound::note(std::size_t shape, std::span<const CertifyOrder> orders,
                              std::span<const Certificate> certificates) {
  for (std::size_t i = 0; i < orders.size(); ++i) {
    VariantResult& variant = result_of(shape, orders[i].candidate.id);
    variant.certified = true;
    variant.checked_launches = certificates[i].launches;
    note_findings(shape, orders[i].candidate, certificates[i]);
  }
}

void CertificationRound::sanitize(Target& target) {
  const std::string& state = results_->certification->sanitizer;
  const auto won = std::find_if(results_->shapes.begin(), results_->shapes.end(),
                                [](const ShapeResult& shape) { return shape.winner; });
  if (state == "not installed" && won != results_->shapes.end())
    warn_once(*won,
              "compute-sanitizer is not installed, so a race or a stray read may go unseen; "
              "install it, or pass --sanitize off");
  if (state != "ran" || !failed_.empty()) return;

  std::vector<SanitizeOrder> orders;
  std::vector<SanitizeOrder> spare;
  std::vector<std::size_t> shapes;  // Of each of `orders`.
  for (const VariantBuild& build : builds_) {
    if (!build.is_certified && spare.size() >= most_spare_orders) continue;
    const auto add = [&](std::size_t shape, SanitizerTool tool) {
      (build.is_certified ? orders : spare)
          .push_back({build.candidate, results_->shapes[shape].shape, tool});
      if (build.is_certified) shapes.push_back(shape);
    };
    add(probe_shapes_.main_one(build.shapes), SanitizerTool::racecheck);
    for (const std::size_t shape : probe_shapes_.with_ragged_ones(build.shapes))
      add(shape, SanitizerTool::memcheck);
  }
  const std::vector<Certificate> certificates = target.sanitize(orders, spare);
  for (std::size_t i = 0; i < orders.size(); ++i)
    note_findings(shapes[i], orders[i].candidate, certificates[i]);
}

bool CertificationRound::finish() {
  for (const auto& [place, texts] : warned_) {
    const auto& [name, text] = *texts.begin();
    Strings others;
    for (auto other = std::next(texts.begin()); other != texts.end(); ++other)
      others.push_back(other->first);
    warn_once(results_->shapes[place.first],
              fmt::format("{} {}{}{}", name, text, others.empty() ? "" : "; likewise ",
                          some_of(others, 2)));
  }
  return !failed_.empty() || has_new_hazard_;
}

std::vector<std::size_t> spread_failures(Results& results) {
  std::map<std::string, std::string> details;
  for (const ShapeResult& shape : results.shapes) {
    for (const VariantResult& variant : shape.variants) {
      if (variant.certified != false || !variant.outcome.detail.starts_with(certification_word))
        continue;
      details.try_emplace(
          key_of(variant.name),
          fmt::format("{} another shape: {}{}", failed_elsewhere_words, describe(shape.shape),
                      variant.outcome.detail.substr(certification_word.size())));
    }
  }
  std::vector<std::size_t> changed;
  for (std::size_t i = 0; i < results.shapes.size() && !details.empty(); ++i) {
    ShapeResult& shape = results.shapes[i];
    for (VariantResult& variant : shape.variants) {
      const auto detail = variant.time ? details.find(key_of(variant.name)) : details.end();
      if (detail == details.end()) continue;
      variant = {.name = variant.name,
                 .outcome = variant.outcome.ok() ? Outcome{Status::wrong, detail->second}
                                                 : variant.outcome,
                 .builds = variant.builds,
                 .certified = false,
                 .checked_launches = variant.checked_launches};
      for (auto* finalist : {&shape.winner, &shape.baseline}) {
        if (*finalist && (*finalist)->name == variant.name) finalist->reset();
      }
      if (changed.empty() || changed.back() != i) changed.push_back(i);
    }
  }
  return changed;
}

}  // namespace ksweep
