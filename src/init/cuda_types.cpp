#include "init/cuda_types.hpp"

#include <algorithm>

namespace ksweep {

std::size_t KnownType::element_bytes() const {
  return element[0] == 'e' ? 1 : std::stoul(element.substr(element[0] == 'b' ? 2 : 1)) / 8;
}

std::size_t KnownType::alignment() const {
  return std::min<std::size_t>(element_bytes() * (lanes == 3 ? 1 : lanes), 16);
}

std::optional<KnownType> known_type(std::string name) {
  static const std::map<std::string, std::string> elements = [] {
    std::map<std::string, std::string> all;
    for (const auto& [element, spellings] :
         std::initializer_list<std::pair<const char*, const char*>>{
             {"f64", "double"},
             {"f32", "float"},
             {"f16", "half,__half,nv_half,half_t,Half"},
             {"bf16", "__nv_bfloat16,nv_bfloat16,bfloat16,bfloat16_t,BFloat16"},
             {"e4m3", "__nv_fp8_e4m3"},
             {"e5m2", "__nv_fp8_e5m2"},
             {"i64", "int64_t,long,long int,long long,long long int,longlong,ptrdiff_t,ssize_t"},
             {"u64",
              "uint64_t,size_t,unsigned long,unsigned long long,unsigned long long int,unsigned "
              "long int,ulong,ulonglong,uintptr_t"},
             {"i32", "int,int32_t"},
             {"u32", "unsigned,unsigned int,uint,uint32_t"},
             {"i16", "short,int16_t"},
             {"u16", "unsigned short,ushort,uint16_t"},
             {"i8", "char,int8_t"},
             {"u8", "unsigned char,uchar,uint8_t,bool"}}) {
      for (const std::string& spelling : split(spellings, ',')) all[spelling] = element;
    }
    return all;
  }();
  if (name == "dim3") name = "uint3";
  if (elements.contains(name)) return KnownType{elements.at(name)};
  if (name.empty() || name.back() < '1' || name.back() > '4') return std::nullopt;
  const int lanes = name.back() - '0';
  name.pop_back();
  return elements.contains(name) ? std::optional(KnownType{elements.at(name), lanes})
                                 : std::nullopt;
}

}  // namespace ksweep
