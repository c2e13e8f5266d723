src_include = include_directories('.')

subdir('engine')
subdir('cpu')

if not get_option('gstreamer')
  subdir_done()
endif

subdir('gl')
subdir('runtime')
subdir('nnengine')
subdir('vision')
subdir('draw')
