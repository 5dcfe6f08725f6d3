using System;
using System.Collections.Generic;
using System.Linq;
using Kinesic;
using Kinesic.Core;
using Kinesic.Editor;
using Kinesic.Samples;
using Kinesic.Tests;
using UnityEditor;
using UnityEngine;

// With the real daemon.
static partial class Scenes
{
    static void ARecordingIsHeardWholeThroughAPauseAndAHitch(string address)
    {
        Connect(address);
        KinesicCharacter character = Figure();
        (character.style, character.intensity) = (" Excited", 1.5f);
        // Longer than the looping clip.
        Line line = character.Say(Ramp(4.6, channels: 2), "One two three.");
        int compared = 0;
        void Compare()
        {
            if (HeardS(character.audioSource) is not double heardS) return;
            Check(Math.Abs(line.PositionS - heardS) < 1 / 30.0, $"{line.PositionS} is {heardS}");
            compared++;
        }

        eachFrame = Compare;
        Until(() => line.PositionS > 1);
        (eachFrame, Time.timeScale) = (null, 0);
        Run(1);
        Time.timeScale = 1;
        Until(() => line.PositionS > 1.5);
        Frame(0.7f);
        Until(() => line.PositionS > 2.3);
        eachFrame = Compare;
        Until(() => line.HasEnded);
        Run(5);
        Check(line.Reason == EndReason.Finished && compared > 150 && !character.audioSource.isPlaying);
        Check(Levels(character.audioSource.Output).SequenceEqual(Levels(Ramp(4.6).Data)));

        AudioClip compressed = Ramp(1);
        compressed.loadType = AudioClipLoadType.Streaming;
        Throws(() => character.Say(compressed), "Decompress On Load");
    }

    static void PlayAndStopOverAndOver(string address)
    {
        for (int round = 0; round < 4; round++)
        {
            KinesicConnection connection = Connect(address);
            KinesicCharacter character = Figure(), twin = Figure();
            var started = new List<Line>();
            character.onLineStarted.AddListener(started.Add);
            Line line = character.Say("A long line that the last round must not have left behind. And more of it.");
            Line queued = character.Say("Nor this.");
            Until(() => line.PositionS > 0.1);
            Check(started.SequenceEqual([line]) && twin.Current == null && connection.Session.Find("Figure 2") != null);
            World.Stop(inReverse: round % 2 == 1);
            Check(line.HasEnded && queued.HasEnded && KinesicConnection.Active == null);
        }
    }

    /// <summary>A line queues behind a baked one, and pushed audio at another rate comes out at the mixer's.</summary>
    static void PushedAudioFollowsABakedLine(string address)
    {
        Connect(address);
        KinesicCharacter character = Figure();
        var speech = character.gameObject.AddComponent<LiveSpeech>();
        (speech.character, speech.sampleRate) = (character, 22050);
        Line baked = character.Play(Resources.Load<KinesicClip>("Kinesic/known"), Ramp(1));
        byte[] tone = Enumerable.Range(0, 22050).SelectMany(n =>
            BitConverter.GetBytes((short)(16000 * Math.Sin(2 * Math.PI * 3000 * n / 22050)))).ToArray();
        foreach (byte[] chunk in tone.Chunk(4001)) speech.OnChunk(chunk);
        speech.OnDone();
        Until(() => baked.HasEnded);
        Check(Levels(character.audioSource.Output).SequenceEqual(Levels(Ramp(1).Data)));
        character.audioSource.Output.Clear();
        Until(() => character.Current != null);
        Until(() => character.Current == null);
        Found["sound"] = character.audioSource.Output;
    }

    static void MistakesFailLinesAtOnceAndSayWhy(string address)
    {
        KinesicConnection connection = Connect("tcp://127.0.0.1:7448");
        KinesicCharacter character = Figure();
        void Fails()
        {
            connection.Reconnect();
            Line line = character.Say("Hello.");
            Run(0.1);
            Check(line.HasEnded && line.Reason == EndReason.Failed);
        }

        Fails();
        connection.daemonExecutable = "\"nowhere/kinesic\"";
        Fails();
        (connection.daemonExecutable, connection.address) = ("", address);
        connection.Reconnect();
        Line line = character.Say("Hi.");
        Until(() => line.HasEnded);
        Check(line.Reason == EndReason.Finished);
    }

    /// <summary>No frame passes in between, so the default address is never dialled.</summary>
    static void TheScenesConnectionReplacesTheAutomaticOne(string address)
    {
        KinesicCharacter character = Figure();
        Line early = character.Say("Hello.");
        KinesicConnection automatic = KinesicConnection.Active;
        Check(automatic != null && automatic.Session.Find("Figure") != null);
        KinesicConnection chosen = Connect(address), spare = Connect(address);
        Until(() => chosen.IsConnected);
        Check(automatic == null && early.HasEnded && spare.Session == null);
        UnityEngine.Object.Destroy(chosen.gameObject);
        Until(() => spare.IsConnected);
        Line line = character.Say("Hi.");
        Until(() => line.HasStarted);
    }

    static void TheSelfTest()
    {
        SelfTestScene.Make();
        Until(() => Application.ExitCode != null);
        Check(Application.ExitCode == 0);
    }

    static void TheWindowStartsADaemonAndPreviews(string executable, string port)
    {
        var window = EditorWindow.GetWindow<KinesicWindow>("Kinesic");
        window.Send("OnEnable");
        eachFrame = () =>
        {
            EditorApplication.timeSinceStartup += FrameS;
            window.Send("OnGUI");
            window.Send("Update");
        };
        (EditorGUILayout.Typed["Executable"], EditorGUILayout.Typed["Port"], GUILayout.Click) =
            ("nowhere/kinesic", int.Parse(port), "Start");
        Until(() => EditorGUILayout.Status.StartsWith("Cannot start"));
        (EditorGUILayout.Typed["Executable"], GUILayout.Click) = (executable, "Start");
        Until(() => EditorGUILayout.Status.Contains("is running at"));

        // Entering Play mode reloads scripts.
        window.Send("OnDisable");
        window.Send("OnEnable");
        Connect($"localhost:{port}");
        KinesicCharacter character = Figure();
        (Selection.activeGameObject, GUILayout.Click) =
            (Bone(character, HumanBodyBones.Head).gameObject, "Preview on Figure");
        Until(() => character.Current is { HasStarted: true });
        Check(EditorApplication.isPlaying && character.Current.Text.Contains("Hello"));
        GUILayout.Click = "Stop";
        Until(() => EditorGUILayout.Status == "No daemon is running.");
        window.Send("OnDisable");
    }

    /// <summary>
    /// Connects to a daemon of its own, which the test kills once, and then waits to be killed itself.
    /// </summary>
    static void AShippedDaemon(string executable)
    {
        KinesicConnection connection = Connect("");
        (connection.daemonExecutable, connection.daemonOptions, connection.token) =
            (executable, "--backend cpu", "sesame");
        connection.onConnected.AddListener(() => Console.WriteLine("connected"));
        Until(() => false);
    }
}
