// Pointers that a call may, or may not, leave without their object.
#include <stdlib.h>

struct list {
  int *items;
  size_t size;
};

static struct list numbers, others;

__attribute__((noinline)) static void grow(struct list *list) {
  list->items = realloc(list->items, ++list->size * sizeof *list->items);
}

__attribute__((noinline)) static void add_number(void) { grow(&numbers); }

__attribute__((noinline)) static void drop_others(void) { free(others.items); }

static void (*volatile step)(void) = add_number;

__attribute__((noinline)) void held_across_growth(size_t at) {
  int *held = numbers.items;
  add_number();
  held[at] = 1; // stale: a call two levels down
}

__attribute__((noinline)) void held_in_a_loop(size_t count) {
  int *held = numbers.items;
  for (size_t at = 0; at < count; ++at) {
    held[at] = 2; // stale: the last round's indirect call
    step();
  }
}

__attribute__((noinline)) void loaded_again(size_t count) {
  for (size_t at = 0; at < count; ++at) {
    add_number();
    numbers.items[at] = 3; // sound: it is loaded after the call
  }
}

__attribute__((noinline)) void used_first(size_t at) {
  numbers.items[at] = 4; // sound: the call comes later
  add_number();
}

__attribute__((noinline)) void another_object(size_t at) {
  int *held = numbers.items;
  drop_others();
  held[at] = 5; // sound: the call frees something else
}

int main(int count, char **words) {
  numbers.items = malloc(sizeof(int));
  others.items = malloc(sizeof(int));
  held_across_growth(count);
  held_in_a_loop(count);
  loaded_again(count);
  used_first(count);
  another_object(count);
}
