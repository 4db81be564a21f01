// program WORD...: a path loads that plug-in under RTLD_LOCAL, and any other word goes to the last one's `multiply`.
// A last word `again-at-exit` has an exit handler repeat it all.
#include <dlfcn.h>

#include <cstdlib>
#include <span>
#include <string_view>

namespace {

std::span<char*> words;

void run() {
  int (*multiply)(const char*) = nullptr;
  for (const char* word : words) {
    if (word[0] == '/') {
      multiply = reinterpret_cast<decltype(multiply)>(dlsym(dlopen(word, RTLD_LAZY | RTLD_LOCAL), "multiply"));
    } else if (multiply == nullptr || multiply(word) != 0) {
      std::_Exit(9);
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  words = {argv + 1, argv + argc};
  if (words.back() == std::string_view("again-at-exit")) {
    words = words.first(words.size() - 1);
    std::atexit(run);
  }
  run();
}
