root_include = include_directories('..')

subdir('nn')
subdir('nnfilter')
