draw_sources = files(
  'color.c',
  'depth.c',
  'drawing.c',
  'gl/composer.c',
  'gl/painter.c',
  'gl/surface.c',
  'hiding/coverage.c',
  'hiding/places.c',
  'hiding/surprise.c',
  'hiding/unseen.c',
  'host.c',
  'picture/compose.c',
  'picture/recipe.c',
  'picture/tiling.c',
)
draw_deps = [vision_dep, shader_dep, gst_gl_dep]

draw_lib = static_library('nn-draw', draw_sources,
  c_args: cc.get_supported_arguments('-fno-math-errno'),
  dependencies: draw_deps,
)
draw_dep = declare_dependency(link_with: draw_lib, dependencies: draw_deps)
