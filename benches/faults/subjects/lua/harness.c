// Runs the input as Lua source, without files, processes or binary chunks, and
// with bounds on its steps and memory.
#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>
#include <stdint.h>
#include <stdlib.h>

enum { MOST_INSTRUCTIONS = 10000, MOST_BYTES = 1 << 20 };

static void *allocate(void *total, void *block, size_t old_size, size_t size) {
  size_t *used = total;
  const size_t others = *used - (block ? old_size : 0);
  if (size > MOST_BYTES || others + size > MOST_BYTES)
    return NULL;
  *used = others + size;
  if (size)
    return realloc(block, size);
  free(block);
  return NULL;
}

static void stop(lua_State *lua, lua_Debug *where) {
  (void)where;
  // From now on at every instruction, or pcall would let a loop go on.
  lua_sethook(lua, stop, LUA_MASKCOUNT, 1);
  luaL_error(lua, "out of instructions");
}

static int print_nothing(lua_State *lua) {
  for (int index = lua_gettop(lua); index > 0; index--) {
    luaL_tolstring(lua, index, NULL);
    lua_pop(lua, 1);
  }
  return 0;
}

static int load_text(lua_State *lua) {
  size_t size;
  const char *text = luaL_checklstring(lua, 1, &size);
  if (luaL_loadbufferx(lua, text, size, "=load", "t") != LUA_OK)
    return lua_error(lua);
  return 1;
}

static void open_libraries(lua_State *lua) {
  static const luaL_Reg libraries[] = {
      {LUA_GNAME, luaopen_base},       {LUA_COLIBNAME, luaopen_coroutine},
      {LUA_TABLIBNAME, luaopen_table}, {LUA_STRLIBNAME, luaopen_string},
      {LUA_UTF8LIBNAME, luaopen_utf8}, {LUA_MATHLIBNAME, luaopen_math}};
  for (size_t index = 0; index < sizeof libraries / sizeof *libraries; index++)
    luaL_requiref(lua, libraries[index].name, libraries[index].func, 1);
  // The math library, now on top, seeded itself from the clock.
  lua_getfield(lua, -1, "randomseed");
  lua_pushinteger(lua, 1);
  lua_call(lua, 1, 0);
  lua_pushnil(lua);
  lua_setfield(lua, -2, "randomseed");
  lua_settop(lua, 0);

  lua_register(lua, "print", print_nothing);
  lua_register(lua, "load", load_text);
  lua_pushnil(lua);
  lua_setglobal(lua, "dofile");
  lua_pushnil(lua);
  lua_setglobal(lua, "loadfile");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  size_t used = 0;
  lua_State *lua = lua_newstate(allocate, &used);
  if (luaL_loadbufferx(lua, (const char *)data, size, "=input", "t") ==
      LUA_OK) {
    // Most mutants do not compile, and need no libraries.
    lua_State *thread = lua_newthread(lua);
    open_libraries(thread);
    lua_pop(lua, 1);
    lua_sethook(lua, stop, LUA_MASKCOUNT, MOST_INSTRUCTIONS);
    lua_pcall(lua, 0, 0, 0);
  }
  lua_close(lua);
  return 0;
}
