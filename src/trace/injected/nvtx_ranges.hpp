#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

namespace ksweep {

/// Follows a process's NVTX ranges of one name, in any domain. NVTX's tool interface is spelled out
/// here, since CUDA's wheels come without its headers.
class NvtxRanges {
 public:
  using ExportTable = const void* (*)(std::uint32_t);

  /// Each library has its own copy of NVTX, and each copy calls this once.
  static void attach(ExportTable export_table, const char* wanted) {
    const std::lock_guard lock(state().mutex);
    state().wanted = wanted;
    const auto* tables = static_cast<const CallbackTables*>(export_table(1));
    const auto set = [&](int module, unsigned id, auto* function) {
      void*** slots = nullptr;
      unsigned size = 0;
      if (tables->get(module, &slots, &size) != 0 && id <= size && slots[id] != nullptr)
        *slots[id] = reinterpret_cast<void*>(function);
    };
    constexpr int core = 1;
    constexpr int domains = 5;
    // clang-format off
    set(core, 4, +[](const Event* event) { return start(event->name()); });
    set(core, 5, start);
    set(core, 7, end);
    set(core, 8, +[](const Event* event) { return push(nullptr, event->name()); });
    set(core, 9, +[](const char* name) { return push(nullptr, name); });
    set(core, 10, +[](const wchar_t*) { return push(nullptr, nullptr); });
    set(core, 11, +[] { return pop(nullptr); });
    set(domains, 2, +[](const void*, const Event* event) { return start(event->name()); });
    set(domains, 3, +[](const void*, std::uint64_t range) { end(range); });
    set(domains, 4, +[](const void* domain, const Event* event) { return push(domain, event->name()); });
    set(domains, 5, pop);
    set(domains, 10, +[](const void*, const char* text) { return handle_of(text); });
    set(domains, 12, handle_of);
    // clang-format on
  }

  /// On any thread: PyTorch launches a backward pass from another than the one that asked for it.
  static bool is_open() { return state().open > 0; }

  /// The first few of the process.
  static std::set<std::string> names() {
    const std::lock_guard lock(state().mutex);
    return state().names;
  }

 private:
  struct CallbackTables {
    std::size_t size;
    int (*get)(int module, void**** slots, unsigned* count);
  };

  struct Event {
    std::array<std::uint64_t, 4> colour_and_payload;
    std::int32_t message_type;
    const char* message;

    const char* name() const {
      constexpr int ascii = 1;
      constexpr int registered = 3;
      return message_type == ascii || message_type == registered ? message : nullptr;
    }
  };

  struct State {
    std::mutex mutex;
    std::string wanted;
    std::set<std::string> names;
    std::set<std::string> handles;
    std::atomic<int> open = 0;
  };

  static constexpr std::uint64_t other_range = 1;
  static constexpr std::uint64_t wanted_range = 2;

  // Never destroyed: a program may close a range in an exit handler.
  static State& state() {
    static auto* const own = new State;
    return *own;
  }

  static const char* handle_of(const char* text) {
    const std::lock_guard lock(state().mutex);
    return state().handles.insert(text == nullptr ? "" : text).first->c_str();
  }

  static std::uint64_t start(const char* name) {
    constexpr std::size_t most_names = 100;
    if (name == nullptr) return other_range;
    const std::lock_guard lock(state().mutex);
    if (state().wanted != name) {
      if (state().names.size() < most_names) state().names.insert(name);
      return other_range;
    }
    state().names.insert(name);
    ++state().open;
    return wanted_range;
  }

  static void end(std::uint64_t range) {
    if (range == wanted_range) --state().open;
  }

  static std::vector<std::uint64_t>& stack_of(const void* domain) {
    thread_local std::map<const void*, std::vector<std::uint64_t>> stacks;
    return stacks[domain];
  }

  static int push(const void* domain, const char* name) {
    stack_of(domain).push_back(start(name));
    return static_cast<int>(stack_of(domain).size()) - 1;
  }

  static int pop(const void* domain) {
    std::vector<std::uint64_t>& stack = stack_of(domain);
    if (stack.empty()) return -1;
    end(stack.back());
    stack.pop_back();
    return static_cast<int>(stack.size());
  }
};

}  // namespace ksweep
