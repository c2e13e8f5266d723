swap_example = executable('nn-swap', 'support/swap.c', dependencies: gst_dep)
