#include "report/trace_section.hpp"

#include <algorithm>

#include "support/units.hpp"

namespace ksweep {
namespace {

constexpr std::size_t most_bars = 20;
constexpr std::size_t most_kernels_listed = 100;

// A bar for each kernel under its name, cut into its geometries.
Figure share_bars(const StoredTrace& trace) {
  constexpr double width = 720;
  constexpr double margin = 16;
  constexpr double top = 48;
  constexpr double step = 36;
  const double scale = (width - 2 * margin - 130) / std::max(trace.kernels[0].total_us, 1e-3);
  const std::size_t bars = std::min(most_bars, trace.kernels.size());
  Canvas canvas;
  for (std::size_t i = 0; i < bars; ++i) {
    const StoredTrace::Function& kernel = trace.kernels[i];
    const double y = top + step * static_cast<double>(i);
    canvas.text(margin, y, shorten(kernel.short_name, 95));
    double x = margin;
    for (const StoredTrace::Launches& one : kernel.by_geometry) {
      canvas.add(R"(<rect x="{:.1f}" y="{}" width="{:.1f}" height="13" class="cell s0">{}</rect>)",
                 x, y + 5, std::max(2.0, scale * one.total_us),
                 hover_text(fmt::format("grid {}, block {}: {} x {}", one.grid, one.block,
                                        one.count, format_time(one.median_us))));
      x += scale * one.total_us;
    }
    canvas.text(x + 8, y + 16,
                fmt::format("{:.1f}%, {}", 100 * kernel.share, format_time(kernel.total_us)),
                "tick");
  }
  return canvas.finish("trace", "Each kernel's time, in parts by launch geometry", width,
                       top + step * static_cast<double>(bars));
}

}  // namespace

void add_trace(Document& document, const std::string& name, const StoredTrace& trace) {
  document.section(fmt::format("Trace of {} ({})", trace.program, name));
  if (trace.kernels.empty()) return document.findings({"No kernel was recorded."});
  const StoredTrace::Function& first = trace.kernels[0];
  Strings findings = {fmt::format("{} takes the most time of {}: {:.1f}%.", first.short_name,
                                  count_of(trace.kernels.size(), "kernel"), 100 * first.share)};
  if (trace.span_us > 0) findings.push_back(trace.idle_text());
  document.findings(findings);
  if (trace.kernels.size() > 1) document.figures({share_bars(trace)});
  document.table(trace.rows(most_kernels_listed), StoredTrace::alignment);
}

}  // namespace ksweep
