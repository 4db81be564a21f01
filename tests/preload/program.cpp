// program WORD...: a path loads that plug-in under RTLD_LOCAL, and any other word goes to the last one's `multiply`.
#include <dlfcn.h>

#include <span>

int main(int argc, char** argv) {
  int (*multiply)(const char*) = nullptr;
  for (const char* word : std::span(argv + 1, argv + argc)) {
    if (word[0] == '/') {
      multiply = reinterpret_cast<decltype(multiply)>(dlsym(dlopen(word, RTLD_LAZY | RTLD_LOCAL), "multiply"));
    } else if (multiply == nullptr || multiply(word) != 0) {
      return 9;
    }
  }
}
