// Built without OpenMP. Only asking for threads warns, and only once.
#include <cstdio>

#include "base/parallel.hpp"

int main() {
  for (const int threads : {0, 1, 4, -1}) {
    if (threads == 4) std::fputs("asking\n", stderr);
    const smm::Runtime runtime{threads, {}};
    const smm::Scope scope(runtime);
  }
}
