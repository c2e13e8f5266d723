pango_dep = dependency('pangocairo', required: get_option('pango'))

draw_sources = files(
  'color.c',
  'drawing.c',
  'gl/composer.c',
  'gl/painter.c',
  'gl/surface.c',
  'host.c',
  'picture/compose.c',
  'picture/recipe.c',
  'picture/tiling.c',
  pango_dep.found() ? 'text_pango.c' : 'text_none.c',
)
draw_deps = [vision_dep, gst_gl_dep, pango_dep]

draw_lib = static_library('nn-draw', draw_sources,
  c_args: cc.get_supported_arguments('-fno-math-errno'),
  dependencies: draw_deps,
)
draw_dep = declare_dependency(link_with: draw_lib, dependencies: draw_deps)
