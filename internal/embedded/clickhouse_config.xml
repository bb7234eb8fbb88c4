<!-- Written by tickwatch at every start; edits are lost. Files in config.d/ are merged in. -->
<clickhouse>
  <path>{{html .Dir}}/data/</path>
  <tmp_path>{{html .Dir}}/data/tmp/</tmp_path>
  <user_files_path>{{html .Dir}}/data/user_files/</user_files_path>
  <users_config>{{html .Dir}}/users.xml</users_config>
  <listen_host>127.0.0.1</listen_host>
  <tcp_port>{{.Port}}</tcp_port>
  <timezone>UTC</timezone>
  <logger>
    <level>warning</level>
    <console>1</console>
  </logger>
  <send_crash_reports><enabled>false</enabled></send_crash_reports>
  <shutdown_wait_unfinished>1</shutdown_wait_unfinished>
  <mlock_executable>false</mlock_executable>

  <!-- Small at rest: no system log tables, few threads, small caches. A query may still use every core and most of the memory. -->
  <background_pool_size>4</background_pool_size>
  <background_schedule_pool_size>8</background_schedule_pool_size>
  <background_common_pool_size>2</background_common_pool_size>
  <background_move_pool_size>1</background_move_pool_size>
  <background_fetches_pool_size>1</background_fetches_pool_size>
  <background_buffer_flush_schedule_pool_size>1</background_buffer_flush_schedule_pool_size>
  <background_distributed_schedule_pool_size>1</background_distributed_schedule_pool_size>
  <background_message_broker_schedule_pool_size>1</background_message_broker_schedule_pool_size>
  <max_thread_pool_free_size>16</max_thread_pool_free_size>
  <asynchronous_metrics_update_period_s>60</asynchronous_metrics_update_period_s>
  <memory_worker_period_ms>1000</memory_worker_period_ms>
  <!-- Count the engine's own memory, not that of everything in its container. -->
  <memory_worker_use_cgroup>false</memory_worker_use_cgroup>
  <mark_cache_size>67108864</mark_cache_size>
  <index_mark_cache_size>16777216</index_mark_cache_size>
  <uncompressed_cache_size>0</uncompressed_cache_size>
  <query_condition_cache_size>16777216</query_condition_cache_size>
  <compiled_expression_cache_size>16777216</compiled_expression_cache_size>
  <max_server_memory_usage_to_ram_ratio>0.7</max_server_memory_usage_to_ram_ratio>

  <merge_tree>
    <!-- The defaults assume a pool of 16 threads, and are refused with fewer. -->
    <number_of_free_entries_in_pool_to_execute_mutation>2</number_of_free_entries_in_pool_to_execute_mutation>
    <number_of_free_entries_in_pool_to_lower_max_size_of_merge>2</number_of_free_entries_in_pool_to_lower_max_size_of_merge>
    <number_of_free_entries_in_pool_to_execute_optimize_entire_partition>2</number_of_free_entries_in_pool_to_execute_optimize_entire_partition>
    {{- if .Library}}
    <!-- Every merge would estimate each column's distinct values, which no query here gains from. -->
    <auto_statistics_types></auto_statistics_types>
    {{- end}}
  </merge_tree>
</clickhouse>
