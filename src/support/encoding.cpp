#include "support/encoding.hpp"

#include <iconv.h>
#include <memory>

namespace ksweep {

std::string decode_text(std::string bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  if (!bytes.starts_with("\xFF\xFE") && !bytes.starts_with("\xFE\xFF")) return bytes;
  const std::unique_ptr<void, int (*)(iconv_t)> utf16(iconv_open("UTF-8//IGNORE", "UTF-16"),
                                                      iconv_close);
  std::string text(2 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv(utf16.get(), &in, &in_left, &out, &out_left);
  return text.erase(text.size() - out_left);
}

}  // namespace ksweep
