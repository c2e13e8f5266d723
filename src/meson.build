src_include = include_directories('.')

subdir('engine')
subdir('import')
subdir('cpu')
subdir('shader')

if not get_option('gstreamer')
  subdir_done()
endif

subdir('gpu')
subdir('gl')
subdir('vulkan')
subdir('vision')
subdir('draw')
subdir('runtime')
subdir('nnengine')
