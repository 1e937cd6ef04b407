// An ordinary program with the habit that is chosen with -D. If it ever meets
// what an earlier run has left, it makes the file "stale". Each run adds its
// process's ID to the file "runs". It has one fault, which is often met.
#include <clocale>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <locale>
#include <map>
#include <pthread.h>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

static char table[8];
volatile int sink;

static void note(const char *variable, int value) {
  const int file = open(getenv(variable), O_WRONLY | O_APPEND | O_CREAT, 0644);
  sink = write(file, &value, sizeof value);
  close(file);
}

static void expect(bool is_fresh, int line = __builtin_LINE()) {
  if (!is_fresh)
    note("STALE", line);
}

#if defined(GLOBALS)
static int count = 7;
static thread_local int own;
static char large[4 << 20];
static std::vector<std::string> names{"a name that is too long to be inline"};
static std::map<int, int> *pairs = new std::map<int, int>{{1, 1}};

static void habit(int, char **, const std::string &input) {
  char &place = large[std::hash<std::string>()(input) % 8 * (1 << 19)];
  expect(count++ == 7 && own++ == 0 && place++ == 0);
  expect(names.size() == 1 && names[0][0] == 'a' && pairs->size() == 1);
  names[0][0] = 'b';
  names.push_back(input);
  (*pairs)[2] = 2;
}
#elif defined(EXITS)
// Older releases of AFL++ draw random numbers while the program starts.
__attribute__((constructor(101))) static void seed() { srand(1); }

static void goodbye() {
  static int calls;
  expect(calls++ == 0);
}

static void habit(int count, char **words, const std::string &input) {
  expect(optind == 1 && words[1][0] != '-' && !getenv("HABIT"));
  expect(getopt(count, words, "v") == 'v' && getopt(count, words, "v") == -1);
  expect(!strcmp(setlocale(LC_ALL, nullptr), "C") && rand() == 1804289383);
  setenv("HABIT", "set", 1);
  setlocale(LC_ALL, "POSIX");
  atexit(goodbye);
  if (input.size() % 3 == 0)
    fclose(stdout), exit(3);
}
#elif defined(LEAKS)
static void habit(int, char **words, const std::string &) {
  const int file = open(words[1], O_RDONLY);
  expect(file >= 0 && file < 400 && fopen(words[1], "r"));
  char *volatile block = new char[100000];
  memset(block, 1, 100000);
}
#elif defined(LOCKS)
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void habit(int, char **, const std::string &) {
  expect(pthread_mutex_trylock(&lock) == 0);
  flockfile(stdout);
}
#elif defined(THREADS)
static void habit(int, char **, const std::string &) {
  static int count;
  std::thread([] { expect(count++ == 0); }).join();
}
#elif defined(CHILDREN)
static void habit(int, char **, const std::string &input) {
  expect(waitpid(-1, nullptr, WNOHANG) < 0);
  const pid_t child = fork();
  if (child == 0)
    exit(0);
  if (input.size() % 8)
    waitpid(child, nullptr, 0);
}
#elif defined(FOLDERS)
static void habit(int, char **words, const std::string &) {
  expect(access("target", F_OK) == 0 && chdir("/") == 0);
  unlink(words[1]);
}
#elif defined(LOCALES)
static void habit(int, char **, const std::string &) {
  expect(MB_CUR_MAX == 1);
#if LOCALES == 1
  expect(setlocale(LC_ALL, "") && mblen("é", 2) == 2);
#else
  std::locale::global(std::locale(""));
  expect(mblen("é", 2) == 2);
#endif
  FILE *maps = fopen("/proc/self/maps", "r");
  int copies = 0;
  for (char line[1024]; fgets(line, sizeof line, maps);)
    copies += strstr(line, "/LC_CTYPE") != nullptr;
  fclose(maps);
  expect(copies <= 1);
}
#elif defined(SELDOM)
static void habit(int, char **words, const std::string &input) {
  const bool is_fresh = access("target", F_OK) == 0 && alarm(0) == 0 &&
                        fcntl(STDOUT_FILENO, F_GETFD) >= 0;
  expect(is_fresh);
  if (!is_fresh)
    abort();
  if (input.size() > 8 && std::hash<std::string>()(input) % 500 == 0) {
    note("HABITS", 1);
    SELDOM;
  }
}
#elif defined(HANDLERS)
static void habit(int, char **, const std::string &) {
  const auto handler = +[](int) { _exit(0); };
  sigset_t blocked, before;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGUSR1);
  sigprocmask(SIG_BLOCK, &blocked, &before);
  expect(!sigismember(&before, SIGUSR1) && alarm(1) == 0);
  expect(signal(SIGSEGV, handler) != handler);
  expect(signal(SIGINT, handler) != handler);
}
#endif

int main(int count, char **words) {
  note("RUNS", getpid());
  std::string input;
  FILE *file = fopen(words[1], "rb");
  expect(file);
  for (int byte; (byte = getc(file)) != EOF && input.size() < 64;)
    input += byte;
  fclose(file);
  habit(count, words, input);
  if (input.size() > 1 && input[0] % 16 == 3)
    table[8 + input[1] % 2] = 1; // fault: global-buffer-overflow
  return table[0];
}
