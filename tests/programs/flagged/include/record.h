#define NAME_SIZE 8
