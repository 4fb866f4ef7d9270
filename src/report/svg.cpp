#include "report/svg.hpp"

#include <array>

#include "support/printable.hpp"

namespace ksweep {
namespace {

constexpr std::string_view plot_style =
#include "plot.css.inc"
    ;

}  // namespace

void Canvas::text(double x, double y, std::string_view words, std::string_view classes) {
  add(R"(<text x="{:.1f}" y="{:.1f}" class="{}">{}</text>)", x, y, classes, xml_text(words));
}

void Canvas::line(double x1, double y1, double x2, double y2, std::string_view classes) {
  add(R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" class="{}"/>)", x1, y1, x2, y2, classes);
}

void Canvas::marker(std::size_t outline, double x, double y, double size, std::string_view classes,
                    const std::string& hover) {
  constexpr std::array outlines = {"M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
                                   "M-3.5-3.5h7v7h-7z",
                                   "M0-5l5 8.5h-10z",
                                   "M0-5l5 5l-5 5l-5-5z",
                                   "M0 5l5-8.5h-10z",
                                   "M-1.5-5h3v3.5h3.5v3h-3.5v3.5h-3v-3.5h-3.5v-3h3.5z",
                                   "M0-2l4-4l2 2l-4 4l4 4l-2 2l-4-4l-4 4l-2-2l4-4l-4-4l2-2z"};
  add(R"svg(<path d="{}" transform="translate({:.1f} {:.1f}) scale({:.2g})" class="{}">{}</path>)svg",
      outlines.at(outline), x, y, size, classes, hover.empty() ? "" : hover_text(hover));
}

Figure Canvas::finish(std::string name, const std::string& title, double width,
                      double height) const {
  // The end of a long title may be all that tells two plots apart, so it is set smaller.
  const bool is_long = static_cast<double>(title.size()) > width / 8.2;
  const std::string shown = shorten(single_line(title), static_cast<std::size_t>(width / 5.6));
  return {
      std::move(name), title,
      fmt::format(
          R"(<svg xmlns="http://www.w3.org/2000/svg" class="plot" role="img" aria-label="{0}" viewBox="0 0 {1:.0f} {2:.0f}" width="{1:.0f}" height="{2:.0f}">
<style>{3}</style>
<rect width="100%" height="100%" class="paper"/>
<text x="12" y="22" class="title{6}">{4}</text>
{5}</svg>
)",
          xml_text(title), width, height, plot_style, xml_text(shown), body_,
          is_long ? " long" : "")};
}

std::string hover_text(std::string_view words) { return "<title>" + xml_text(words) + "</title>"; }

}  // namespace ksweep
