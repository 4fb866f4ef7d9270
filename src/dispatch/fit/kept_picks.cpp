#include "dispatch/fit/kept_picks.hpp"

#include <span>

#include "dispatch/coverage.hpp"

namespace ksweep {

void admit_kept_picks(const Table& kept, Pool& pool) {
  const bool vouches = kept.certified && kept.source_digests == pool.source_digests;
  for (Results& device : pool.devices) {
    const DeviceTable* earlier = kept.find(device.environment.device);
    if (earlier == nullptr) continue;
    std::set<std::string> keys;
    for (const TableVariant& variant : earlier->variants) keys.insert(key_of(variant.name));
    // In dense results, being certified at one shape is enough.
    for (const ShapeResult& shape :
         is_dense(device) ? std::span(device.shapes) : std::span<ShapeResult>()) {
      for (const VariantResult& variant : shape.variants) {
        if (variant.certified == true) keys.erase(key_of(variant.name));
      }
    }
    std::set<std::string> barred;
    for (ShapeResult& shape : device.shapes) {
      for (VariantResult& variant : shape.variants) {
        if (!variant.time || variant.certified != false || !keys.contains(key_of(variant.name)))
          continue;
        variant.certified = vouches;
        if (!vouches) barred.insert(variant.name.text());
      }
    }
    if (!barred.empty()) {
      pool.warnings.push_back(
          "--keep cannot hold picks where they were not certified on these sources: " +
          some_of({barred.begin(), barred.end()}, 3));
    }
  }
}

}  // namespace ksweep
