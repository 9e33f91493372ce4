add_library(stackmerge STATIC
    busy.c coarsen.c durations.c familiar_name.c frame_role.c labels.c merge.c profile.c
    short_name.c string_table.c summary.c table.c utf8.c values.c view.c vocabulary.c)
target_include_directories(stackmerge PUBLIC .)
