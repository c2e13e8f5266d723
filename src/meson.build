src_include = include_directories('.')

subdir('engine')
subdir('cpu')
subdir('runtime')
