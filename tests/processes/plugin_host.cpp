// Opens, uses and closes a plugin several times, and forks. It does not link Ingot itself.
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <iterator>

int main(int /*count*/, char** arguments) {
  for (int round = 0; round < 20; ++round) {
    void* plugin = dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL);
    if (plugin == nullptr || !reinterpret_cast<bool (*)()>(dlsym(plugin, "add_up"))()) return 1;
    dlclose(plugin);
  }
  if (fork() == 0) return 0;
  int status = 0;
  wait(&status);
  const std::filesystem::directory_iterator threads("/proc/self/task");
  std::printf("%td threads\n", std::distance(threads, {}));
  return status == 0 ? 0 : 1;
}
