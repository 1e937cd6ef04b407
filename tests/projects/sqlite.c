// Runs the input as SQL on a database in memory, which may attach no file.
#include <sqlite3.h>
#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  sqlite3 *database;
  sqlite3_open(":memory:", &database);
  sqlite3_limit(database, SQLITE_LIMIT_ATTACHED, 0);
  char *text = sqlite3_mprintf("%.*s", (int)size, data);
  sqlite3_exec(database, text, NULL, NULL, NULL);
  sqlite3_free(text);
  sqlite3_close(database);
  return 0;
}
