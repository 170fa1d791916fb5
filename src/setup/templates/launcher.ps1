# Written by `shim enable`, and removed by `shim disable`. It runs the next @NAME@ on PATH.
$client = Get-Command '@NAME@' -CommandType Application -All -ErrorAction Ignore |
    Where-Object { (Split-Path $_.Source) -ne $PSScriptRoot } | Select-Object -First 1
if (-not $client) { [Console]::Error.WriteLine('@NAME@: command not found'); exit 127 }
$program, $words = $client.Source, $args
if (Test-Path -LiteralPath @SHIM@) {
    $program, $words = @SHIM@, (@(@LAUNCH@, '--', $client.Source) + $args)
} elseif (@REFUSAL@) {
    [Console]::Error.WriteLine(@REFUSAL@)
    exit 2
}
if ($MyInvocation.ExpectingInput) { $input | & $program @words } else { & $program @words }
exit $LASTEXITCODE
