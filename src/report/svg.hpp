#pragma once

#include <fmt/format.h>

#include "support/markup.hpp"

namespace ksweep {

/// A picture that stands alone as a file, and follows the reader's light or dark theme.
struct Figure {
  std::string name;  ///< For its file.
  std::string title;
  std::string svg;
};

/// Draws in order. Colours come from the classes in plot.css.
class Canvas {
 public:
  template <typename... Args>
  void add(fmt::format_string<Args...> element, Args&&... args) {
    fmt::format_to(std::back_inserter(body_), element, std::forward<Args>(args)...);
    body_ += '\n';
  }

  void text(double x, double y, std::string_view words, std::string_view classes = "");
  void line(double x1, double y1, double x2, double y2, std::string_view classes);

  /// Outlines 0 to 5 tell series apart, and `cross` marks a failure. At size 1 each spans 8 pixels.
  static constexpr std::size_t markers = 6;
  static constexpr std::size_t cross = 6;
  void marker(std::size_t outline, double x, double y, double size, std::string_view classes,
              const std::string& hover);

  Figure finish(std::string name, const std::string& title, double width, double height) const;

 private:
  std::string body_;
};

/// Shown on hover, as a child of the shape.
std::string hover_text(std::string_view words);

/// About what the plots' font needs, in pixels.
inline double text_width(std::string_view words) { return 7.0 * static_cast<double>(words.size()); }

}  // namespace ksweep
