#include "mlac/compiler.h"

#include <stdio.h>

int main(void) {
  static char source[1 << 16];
  size_t size = fread(source, 1, sizeof source, stdin);
  mlac_options *options = mlac_options_create();
  mlac_options_add_target(options, "gfx942");
  mlac_output *bundle = NULL;
  if (mlac_compile(options, "input", source, size, NULL, NULL, &bundle))
    return 1;
  fwrite(mlac_output_data(bundle), 1, mlac_output_size(bundle), stdout);
  mlac_output_destroy(bundle);
  mlac_options_destroy(options);
  return 0;
}
