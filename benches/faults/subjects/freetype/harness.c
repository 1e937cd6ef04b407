// Opens the input as a font, walks its character maps and renders its first
// glyphs.
#include <ft2build.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include FT_FREETYPE_H

// A huge allocation fails, as it would on a small machine.
const char *__asan_default_options(void) {
  return "max_allocation_size_mb=32:allocator_may_return_null=1";
}

static void use(FT_Face face) {
  if (face->num_fixed_sizes)
    FT_Select_Size(face, 0);
  else
    FT_Set_Pixel_Sizes(face, 16, 16);
  FT_Get_Postscript_Name(face);
  for (int map = 0; map < face->num_charmaps && map < 4; map++) {
    FT_UInt glyph;
    FT_Set_Charmap(face, face->charmaps[map]);
    FT_Get_Char_Index(face, 'A');
    FT_ULong code = FT_Get_First_Char(face, &glyph);
    for (int i = 0; glyph && i < 16; i++)
      code = FT_Get_Next_Char(face, code, &glyph);
  }
  for (int glyph = 0; glyph < face->num_glyphs && glyph < 12; glyph++) {
    char name[32];
    FT_Vector kerning;
    FT_Get_Glyph_Name(face, glyph, name, sizeof name);
    FT_Get_Kerning(face, 1, glyph, FT_KERNING_DEFAULT, &kerning);
    if (FT_Load_Glyph(face, glyph, FT_LOAD_DEFAULT))
      continue;
    FT_Glyph_Metrics *metrics = &face->glyph->metrics;
    if (labs(metrics->width) < 64 * 256 && labs(metrics->height) < 64 * 256)
      FT_Render_Glyph(face->glyph, FT_RENDER_MODE_NORMAL);
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  uint8_t *file = memcpy(malloc(size), data, size);
  FT_Library library;
  FT_Face face;
  FT_Init_FreeType(&library);
  if (!FT_New_Memory_Face(library, file, size, 0, &face)) {
    use(face);
    FT_Done_Face(face);
  }
  FT_Done_FreeType(library);
  free(file);
  return 0;
}
