hearth_layer(node)
# Two names that other layers define too.
target_compile_definitions(hearth_workspace PRIVATE plan_free=prompt_plan_free index_close=workspace_index_close)
