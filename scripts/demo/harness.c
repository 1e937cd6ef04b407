// A libFuzzer-style harness for Expat.
#include <expat.h>
#include <stddef.h>
#include <stdint.h>

static void XMLCALL on_start(void *user, const XML_Char *name,
                             const XML_Char **attributes) {
  (void)user, (void)name, (void)attributes;
}

static void XMLCALL on_text(void *user, const XML_Char *text, int length) {
  (void)user, (void)text, (void)length;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  XML_Parser parser = XML_ParserCreateNS(NULL, '|');
  // By default the salt is random, and so is the coverage of an input.
  XML_SetHashSalt(parser, 1);
  XML_SetStartElementHandler(parser, on_start);
  XML_SetCharacterDataHandler(parser, on_text);
  XML_Parse(parser, (const char *)data, (int)size, XML_TRUE);
  XML_ParserFree(parser);
  return 0;
}
