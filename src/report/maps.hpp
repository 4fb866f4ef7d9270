#pragma once

#include "dispatch/table.hpp"
#include "report/plots.hpp"
#include "report/shape_map.hpp"

namespace ksweep {

/// The maps of one set of results. They share their views, and give a variant the same colour.
class Maps {
 public:
  /// `standings` must outlive it.
  explicit Maps(const Standings& standings);

  Figures winners();

  /// Each pick's regret, or that it fails.
  Figures regrets(const Validation& validation, const std::string& title) const;

  /// What a table picks all over the measured span, between the shapes too.
  Figures picks(const Table& table, const DeviceTable& device, const std::string& title);

 private:
  using Picked = std::vector<std::pair<MapPoint, std::optional<VariantName>>>;

  std::optional<std::size_t> colour_of(const std::string& key);
  void add_by_variant(Figures& figures, const std::string& name, const std::string& title,
                      const MapView& view, const Picked& picked);
  std::vector<Value> lattice_of(const MapView& view, std::size_t axis, std::size_t most) const;

  const Standings* standings_;
  std::vector<MapView> views_;
  Strings coloured_;  // The keys of variants, in the order of the colours.
};

}  // namespace ksweep
