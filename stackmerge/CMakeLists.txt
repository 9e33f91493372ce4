add_library(stackmerge STATIC
    attempts.c call_role.c call_tree.c coarsen.c comparison.c copier.c coverage.c decimal.c diff.c durations.c evidence.c
    exposure.c familiar_name.c findings.c flame.c folded_counts.c frame_role.c gpu_use.c grain.c groups.c history.c
    idle.c intervals.c labels.c line_match.c merge.c missing.c moved_files.c moved_lines.c mpi_gaps.c outline.c pattern.c
    pattern_limits.c presence.c profile.c ranks.c repeats.c rows.c selection.c short_name.c steady_keys.c
    string_table.c summary.c sweep.c table.c time_use.c utf8.c values.c view.c vocabulary.c)
target_include_directories(stackmerge PUBLIC .)
