# Written by `shim enable`, and removed by `shim disable`. PowerShell reads it as it starts.
& {
    $launchers = @LAUNCHERS@
    $names = '@PROGRAMS@' -split ' '
    $putFirst = {
        $others = @($env:PATH -split [IO.Path]::PathSeparator) -ne $launchers
        $env:PATH = (@($launchers) + $others) -join [IO.Path]::PathSeparator
    }.GetNewClosure()
    & $putFirst

    # Later lines and version managers put their own folders first, so it is done again when an agent is called.
    $theirs = $ExecutionContext.InvokeCommand.PreCommandLookupAction
    $ExecutionContext.InvokeCommand.PreCommandLookupAction = {
        param($name, $lookup)
        if ($names -contains $name) { & $putFirst }
        if ($theirs) { $theirs.Invoke($name, $lookup) }
    }.GetNewClosure()
}
