// This is linked after the sanitizers' run-times and before the user's objects.
// So these mark where theirs end, in each section.
#include "../worker/worker.h"

char __bayzzer_first_data = 1;
char __bayzzer_first_zero;
void __bayzzer_first_code(void) {}
