<!-- Written by tickwatch at every start; edits are lost. -->
<clickhouse>
  <profiles>
    <default>
      <!-- The profilers interrupt threads with signals, and their logs are off. -->
      <query_profiler_real_time_period_ns>0</query_profiler_real_time_period_ns>
      <query_profiler_cpu_time_period_ns>0</query_profiler_cpu_time_period_ns>
      <memory_profiler_step>0</memory_profiler_step>
      <log_queries>0</log_queries>
    </default>
  </profiles>
  <users>
    {{- if .Library}}
    <!-- The library signs itself in as default with no password, so default may only make it listen. -->
    <default>
      <password></password>
      <networks><ip>127.0.0.1</ip></networks>
      <profile>default</profile>
      <grants><query>GRANT SYSTEM LISTEN ON *.*</query></grants>
    </default>
    {{- end}}
    <{{.User}}>
      <password_sha256_hex>{{.PasswordSHA256}}</password_sha256_hex>
      <networks><ip>127.0.0.1</ip></networks>
      <profile>default</profile>
    </{{.User}}>
  </users>
</clickhouse>
